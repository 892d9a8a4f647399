package store

import "testing"

func TestListIgnoresTheCaseOfAFolder(t *testing.T) {
	s := open(t, t.TempDir())
	create(t, s, "a", "", `c:\work`)
	if page, _, err := s.List(Filter{Cwd: `C:\Work`, Limit: 2}); len(page) != 1 {
		t.Errorf("listed %v, %v", page, err)
	}
}

func TestAPathThatBeginsLikeAShareOpens(t *testing.T) {
	create(t, open(t, `\\?\`+t.TempDir()), "a", "", `C:\work`)
}
