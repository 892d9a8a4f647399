package proc

import (
	"strings"
	"testing"
)

func TestBatchLine(t *testing.T) {
	got, err := batchLine(`C:\Program Files\npx.CMD`, []string{"-y", "", `a&b`, `say "x"`, `dir\`, "%PATH%"})
	want := `cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\npx.CMD" -y "" "a&b" "say ""x""" "dir\\" "%%cd:~,%PATH%%cd:~,%""`
	if err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
	if _, err := batchLine("x.cmd", []string{"a\nb"}); err == nil {
		t.Error("a line break was accepted")
	}
	if !isBatch("npx.CMD") || isBatch("node.exe") {
		t.Error("batch files are told by their extension, in any case")
	}
}

// FuzzBatchQuote reads a quoted argument back as the C runtime does, and checks on the way that cmd.exe, which takes
// every quote as a toggle, would see no operator.
func FuzzBatchQuote(f *testing.F) {
	for _, seed := range []string{"", "a b", `"&calc`, `\"|x`, `\\`, "100%", `^!<>()`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		quoted := strings.ReplaceAll(batchQuote(arg), `%%cd:~,%`, "%")
		for i, part := range strings.Split(quoted, `"`) {
			if i%2 == 0 && strings.ContainsAny(part, "&|<>^()% \t") {
				t.Fatalf("%q is outside quotes in %s", part, quoted)
			}
		}
		var got string
		inside, slashes := false, 0
		for i := 0; i < len(quoted); i++ {
			switch c := quoted[i]; {
			case c == '\\':
				slashes++
				continue
			case c != '"':
				got += strings.Repeat(`\`, slashes) + quoted[i:i+1]
			case slashes%2 == 1:
				t.Fatalf("a quote is escaped in %s, which cmd.exe does not understand", quoted)
			case inside && strings.HasPrefix(quoted[i+1:], `"`):
				got += strings.Repeat(`\`, slashes/2) + `"`
				i++
			default:
				got += strings.Repeat(`\`, slashes/2)
				inside = !inside
			}
			slashes = 0
		}
		if got != arg || inside {
			t.Fatalf("%q came back as %q from %s", arg, got, quoted)
		}
	})
}
