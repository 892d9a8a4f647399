package files

import (
	"os"
	"strings"
	"testing"

	xencoding "golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"

	"bulkhead/engine/internal/tool/tooltest"
	"bulkhead/internal/textfile"
)

// sample is a word in an encoding. If the encoding has characters whose last byte is ASCII, the word includes some.
type sample struct {
	xencoding.Encoding
	word string
}

func samples() map[string]sample {
	return map[string]sample{
		"Shift-JIS":       {japanese.ShiftJIS, "表示ソｱポ。ア能"},
		"EUC-JP":          {japanese.EUCJP, "表示"},
		"ISO-2022-JP":     {japanese.ISO2022JP, "表示ぼケ"},
		"GBK":             {simplifiedchinese.GBK, "運行淺億"},
		"GBK like UTF-8":  {simplifiedchinese.GBK, "模式模式淺"},
		"GB18030":         {simplifiedchinese.GB18030, "中1😀ß"},
		"Big5":            {traditionalchinese.Big5, "許功蓋會"},
		"CP949":           {korean.EUCKR, "똠방각하"},
		"Latin-1":         {charmap.ISO8859_1, "café"},
		"UTF-16":          {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "表示尾"},
		"UTF-16, no mark": {unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "表示尾"},
	}
}

func (s sample) file(t *testing.T, setting string) string {
	t.Helper()
	data, err := s.NewEncoder().String("; " + s.word + "\n" + setting + "\n")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestOtherEncodingsAreNamedAndKept(t *testing.T) {
	const named = "[f is not UTF-8"
	for name, s := range samples() {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "f", s.file(t, `dir=logs\app`))
			b.Says("read", args{"path": "f"}, named)
			b.Says("read", args{"path": "f", "offset": 2}, "2\tdir=logs\\app\n"+named)
			b.Fails("edit", edit("f", "missing", "x"), named)
			b.Fails("apply_patch", patch("*** Update File: f\n-missing"), named)
			b.Says("edit", edit("f", `logs\app`, "logs/app"), named)
			b.Says("edit", edit("f", "  dir=logs/app", "dir=out"), named)
			b.Says("apply_patch", patch("*** Update File: f\n-dir=out\n+dir=var/log/app"), named)
			b.Expect("f", s.file(t, "dir=var/log/app"))
			text, f, _ := decode([]byte(s.file(t, "dir=/var/log/app")))
			if f.encoding == textfile.Mixed {
				return // no call can hold its stray bytes
			}
			b.Says("write", args{"path": "f", "content": text}, named)
			b.Expect("f", s.file(t, "dir=/var/log/app"))
		})
	}
}

// Whichever character a change targets, with whichever tool, it is refused or the characters stay whole.
func TestNoChangeSplitsALetter(t *testing.T) {
	for name, s := range samples() {
		t.Run(name, func(t *testing.T) {
			data := s.file(t, `dir=logs\app|x`)
			text, _, _ := decode([]byte(data))
			line, _, _ := strings.Cut(strings.ToValidUTF8(text, "\uFFFD"), "\n")
			for _, r := range line[len("; "):] {
				old := string(r)
				if strings.Contains(s.word, old) || s.word == "café" {
					continue // a whole letter
				}
				changed := strings.ReplaceAll(line, old, "/")
				for _, call := range []struct {
					tool string
					args args
				}{
					{"edit", args{"path": "f", "old_string": old, "new_string": "/", "replace_all": true}},
					{"edit", args{"path": "f", "old_string": old, "new_string": old + old, "replace_all": true}},
					{"edit", edit("f", line, changed)},
					{"edit", edit("f", "  "+line, changed)},
					{"apply_patch", patch("*** Update File: f\n-" + line + "\n+" + changed)},
					{"write", args{"path": "f", "content": changed + "\n"}},
				} {
					b := newBench(t, "f", data)
					_, refused := b.Run(call.tool, call.args)
					after, err := os.ReadFile(b.Path("f"))
					b.Must(err)
					decoded, err := s.NewDecoder().Bytes(after)
					b.Must(err)
					if strings.Contains(string(decoded), "\uFFFD") || refused != nil && string(after) != data {
						t.Errorf("%s %q left %q: %v", call.tool, call.args, decoded, refused)
					}
				}
			}
		})
	}
}

func TestChangesThatCouldSplitALetterAreRefused(t *testing.T) {
	for name, e := range map[string]struct{ file, old, replacement string }{
		"last byte":               {"\x95\\\x8e\xa6\n", `\`, "/"},
		"last byte, for a letter": {"\x83A\n", "A", "B"},
		"first byte":              {"a\x95\\\n", "a•", "a"},
		"GB18030":                 {"\x949\xfc6\n", "6", "7"},
		"ISO-2022-JP":             {"\x1b$BI=<(\x1b(B\n", "=", ":"},
		"ISO-2022-KR":             {"\x1b$)C\x0eGQ1[\x0f\n", "1", "2"},
		"taken for a dash":        {"; \x96{ x\n", "; -{ x", "; -{ y"},
		"a byte put before":       {"; \x8e\xa6\n", "; ", "; é"},
		"replacement mark":        {"é é caf\xe9 = 1\n", "é é caf\uFFFD = 1", "é é caf\uFFFD = 2"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "f", e.file)
			b.Fails("edit", edit("f", e.old, e.replacement), "[f is not UTF-8")
			b.Expect("f", e.file)
		})
	}
}

func TestChangesThatLeaveLettersWholeAreMade(t *testing.T) {
	for name, e := range map[string]struct{ file, old, replacement, want string }{
		"before a letter":      {"caf\xe9\n", "caf", "th", "th\xe9\n"},
		"a digit after it":     {"n\xb01\n", "1", "2", "n\xb02\n"},
		"a word with it":       {"r\xe9sultat\n", "résultat", "réponse", "r\xe9ponse\n"},
		"a word without":       {"r\xe9sum\xe9\n", "résumé", "resume", "resume\n"},
		"its neighbour kept":   {"caf\xe9\\app\n", `\app`, `\lib`, "caf\xe9\\lib\n"},
		"the space after it":   {"\x8e\xa6 x\n", " ", "_", "\x8e\xa6_x\n"},
		"a whole comment":      {"a ; \x95\\\x8e\xa6\n", ` ; •\Ž¦`, "", "a\n"},
		"UTF-8 among strays":   {"日本語 \xff\n", "本", "x", "日x語 \xff\n"},
		"a stray mended":       {"é é caf\xe9\n", "é é caf\uFFFD", "é é café", "é é café\n"},
		"a stray in context":   {"é é \xff\na\n", "é é \uFFFD\na", "é é \uFFFD\nb", "é é \xff\nb\n"},
		"a terminal's escapes": {"\x1b(B\x1b[mred\n", "red", "é", "\x1b(B\x1b[mé\n"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "f", e.file)
			b.Text("edit", edit("f", e.old, e.replacement))
			b.Expect("f", e.want)
		})
	}
}

func TestWholeFileKeepsWhatTheModelCouldNotSee(t *testing.T) {
	const stray, unseen = "é é caf\xe9\n", "; \x81B\n"
	b := newBench(t, "stray", stray, "unseen", unseen)
	b.Text("read", args{"path": "stray"})
	b.Fails("write", args{"path": "stray", "content": "é é caf\uFFFD\nmore\n"}, "would be lost")
	b.Fails("apply_patch", patch("*** Add File: stray\n+caf\uFFFD"), "would be lost")
	b.Fails("apply_patch", patch("*** Update File: stray\n*** Move to: g\n-é é caf\uFFFD\n+caf\uFFFD"), "would be lost")
	b.Fails("write", args{"path": "unseen", "content": "; B\n"}, "part of a letter")
	b.Expect("stray", stray)
	b.Expect("unseen", unseen)
	b.Expect("g", tooltest.Missing)
	b.Says("write", args{"path": "stray", "content": "café\n"}, "[stray was not UTF-8, and now is.]")
}

func TestLateByteIsNamed(t *testing.T) {
	const lines = maxFile / 1024
	line := strings.Repeat("x", 1023) + "\n"
	b := newBench(t, "small", strings.Repeat(line, 100)+"\xe9\n", "large", textfile.ByteOrderMark+strings.Repeat(line, lines)+"\xe9\n", "plain", "é\uFFFD\n")
	b.Says("read", args{"path": "small", "limit": 1}, "is not UTF-8")
	b.Says("read", args{"path": "large", "offset": lines + 1}, "\t\uFFFD\n[large is not UTF-8")
	if got := b.Text("read", args{"path": "plain"}); got != "1\té\uFFFD\n" {
		t.Errorf("a file that is UTF-8 reads %q", got)
	}
}

func TestEditorIsNotUsedForOtherEncodings(t *testing.T) {
	for name, s := range samples() {
		b, e := withEditor(t, s.file(t, "dir=logs/old"), "; "+s.word+"\ndir=logs/old\n")
		b.Text("edit", edit("f", "old", "new"))
		b.Expect("f", s.file(t, "dir=logs/new"))
		if e.reads+e.writes > 0 {
			t.Errorf("the editor was trusted with %s", name)
		}
	}
}
