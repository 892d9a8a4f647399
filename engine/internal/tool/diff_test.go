package tool

import (
	"strings"
	"testing"
)

func TestExcerpt(t *testing.T) {
	same, around := strings.Repeat("same\n", 10_000), strings.Repeat("same\n", diffContext)
	got := Diff{Old: new(same + "old\n" + same + "end"), New: same + "new\nlines\n" + same + "end"}.Excerpt()
	if *got.Old != around+"old\n"+around || got.New != around+"new\nlines\n"+around {
		t.Errorf("got %q and %q", *got.Old, got.New)
	}
	if got := (Diff{Old: &same, Deleted: true}).Excerpt(); *got.Old != same {
		t.Error("a deleted file is not shown whole")
	}
}
