package tool

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"
)

// MaxOutput is the most text, in bytes, that one call gives the model.
const MaxOutput = 48 << 10

// Bound returns text as it is if it fits MaxOutput. Otherwise it saves the whole, and returns its head and its tail
// around a note that says where the rest is.
func (w *Workspace) Bound(text string) string {
	if len(text) <= MaxOutput {
		return text
	}
	where, err := w.Save("output-*.txt", []byte(text))
	where = "Read or grep the whole in " + where
	if err != nil {
		where = "The whole could not be saved: " + err.Error()
	}
	const wording = 100
	room := (MaxOutput - len(where) - wording) / 2
	head, tail := Head(text, room), text[len(text)-room:]
	if i := strings.LastIndexByte(head, '\n'); i > room/2 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i >= 0 && i < room/2 {
		tail = tail[i+1:]
	}
	for i := 1; i < utf8.UTFMax && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	return fmt.Sprintf("%s\n[%d bytes left out, after line %d. %s]\n%s",
		head, len(text)-len(head)-len(tail), strings.Count(head, "\n")+1, where, tail)
}

// Head returns at most n bytes from the start of text, and never part of a character.
func Head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for i := 1; i < utf8.UTFMax && n > 0 && !utf8.RuneStart(text[n]); i++ {
		n--
	}
	return text[:n]
}

// Create makes a new private file in Spill, named by pattern as in os.CreateTemp.
func (w *Workspace) Create(pattern string) (*os.File, error) {
	if w.Spill == "" {
		return nil, errors.New("the session has no folder for outputs")
	}
	if err := os.MkdirAll(w.Spill, 0o700); err != nil {
		return nil, err
	}
	// A pattern may hold a name that a server chose.
	return os.CreateTemp(w.Spill, strings.NewReplacer("/", "_", `\`, "_", ":", "_").Replace(pattern))
}

// Save creates a file as Create does, writes data to it, and returns its path.
func (w *Workspace) Save(pattern string, data []byte) (path string, err error) {
	f, err := w.Create(pattern)
	if err != nil {
		return "", err
	}
	_, err = f.Write(data)
	err = errors.Join(err, f.Close())
	if err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}

// Keep saves data that the model gets only a part of, with its secrets masked. It returns a sentence that says where.
func (w *Workspace) Keep(pattern string, data []byte) string {
	path, err := w.Save(pattern, w.MaskData(data))
	if err != nil {
		return fmt.Sprintf(" It could not be saved: %v.", err)
	}
	return " The whole is in " + path
}
