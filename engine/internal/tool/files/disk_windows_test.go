package files

import (
	"os"
	"strings"
	"testing"
)

func TestAFileThatIsHeldOpenIsStillEdited(t *testing.T) {
	b := newBench(t, "src/a.txt", "one\r\n")
	holder, err := os.Open(b.Path("src/a.txt"))
	b.Must(err)
	defer holder.Close()
	b.Says("read", args{"path": `src\a.txt`}, "one")
	b.Text("edit", edit(strings.ToLower(b.Path("src/a.txt")), "one", "1"))
	b.Expect("src/a.txt", "1\r\n")
	if entries, _ := os.ReadDir(b.Path("src")); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestAStreamIsRefused(t *testing.T) {
	b := newBench(t, "a.txt", "one")
	b.Fails("write", args{"path": "a.txt:hidden", "content": "two"}, "colon")
	b.Expect("a.txt", "one")
}
