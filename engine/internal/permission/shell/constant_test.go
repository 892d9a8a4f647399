package shell

import "testing"

func TestPairsUp(t *testing.T) {
	for text, want := range map[string]bool{
		"Fix #1\n\nRename `a` (the \"old\" one)": false, "Fix #1\n\nRename `a`, the \"old\" one (again)": true,
		"it's": false, "1) a": false, "'(' )": false, "\\(a)": false, "# (\n)": false,
	} {
		if got := pairsUp(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
