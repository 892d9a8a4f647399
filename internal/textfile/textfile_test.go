package textfile

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func inUTF16(s string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func inUTF32(s string, order binary.AppendByteOrder) string {
	var data []byte
	for _, r := range s {
		data = order.AppendUint32(data, uint32(r))
	}
	return string(data)
}

func TestDecode(t *testing.T) {
	const want = "café €5\nnext\n"
	for name, saved := range map[string]string{
		"clean":             want,
		"mark":              "\uFEFF" + want,
		"two marks":         "\uFEFF\uFEFF" + want,
		"CRLF":              "café €5\r\nnext\r\n",
		"CR":                "café €5\rnext\r",
		"converted twice":   "café €5\r\r\nnext\r\r\n",
		"Ctrl-Z":            want + "\x1a",
		"padded":            want + strings.Repeat("\x00", 100),
		"Windows-1252":      "caf\xe9 \x805\nnext\n",
		"one pasted byte":   "caf\xe9 €5\nnext\n",
		"UTF-16LE":          inUTF16("\uFEFF"+want, binary.LittleEndian),
		"UTF-16BE":          inUTF16("\uFEFF"+want, binary.BigEndian),
		"UTF-16LE, no mark": inUTF16(want, binary.LittleEndian),
		"UTF-16BE, no mark": inUTF16(want, binary.BigEndian),
		"UTF-32LE":          inUTF32("\uFEFF"+want, binary.LittleEndian),
		"UTF-32BE":          inUTF32("\uFEFF"+want, binary.BigEndian),
	} {
		if got, err := Decode([]byte(saved)); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := Decode([]byte("\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR")); !errors.Is(err, ErrBinary) {
		t.Errorf("an image: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00"))
	f.Add([]byte("a\xe9\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err != nil {
			return
		}
		if again, err := Decode([]byte(text)); !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") || again != text || err != nil {
			t.Errorf("%q is not clean: it decodes to %q, %v", text, again, err)
		}
	})
}

func TestReadLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	if err := WritePrivate(path, []byte("12345")); err != nil {
		t.Fatal(err)
	}
	if text, err := Read(path, 5); text != "12345" || err != nil {
		t.Errorf("at the limit: %q, %v", text, err)
	}
	if _, err := Read(path, 4); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := Read(filepath.Dir(path), 5); !errors.Is(err, ErrNotRegular) {
		t.Errorf("a folder: %v", err)
	}
	if _, err := Read(filepath.Join(path, "below"), 5); !Missing(err) {
		t.Errorf("below a file: %v", err)
	}
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	taken := filepath.Join(dir, "taken")
	if err := os.MkdirAll(filepath.Join(taken, "inside"), 0o700); err != nil {
		t.Fatal(err)
	}
	err := WritePrivate(taken, []byte("x"))
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Errorf("error %v, and the folder holds %v", err, entries)
	}
}
