package tool

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestSearchForANameIsBounded(t *testing.T) {
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "sub", "wanted"), 0o700); err != nil {
		t.Fatal(err)
	}
	if got := pathsNamed(root, "wanted"); len(got) != 1 {
		t.Errorf("got %q", got)
	}
	for i := range maxSearched {
		if err := os.WriteFile(filepath.Join(root, fmt.Sprint(i)), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got := pathsNamed(root, "wanted"); len(got) != 0 {
		t.Errorf("past the limit, got %q", got)
	}
}
