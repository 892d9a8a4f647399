package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfile"
)

// change is a planned change to one file.
type change struct {
	before *snapshot
	text   string
	format format
	// like is the file whose mode and owner the result gets, if any.
	like fs.FileInfo
	// remove, if set, is the path to delete: the link itself, where before was reached through one.
	remove string
	// outdated says that the file holds changes that the model has not read, and so must not count as seen afterwards.
	outdated bool
	// loose says that the model's copy of the old text may differ from the file's, as in whitespace.
	loose bool
}

func newChange(before *snapshot, text string) *change {
	return &change{before: before, text: text, format: before.format, like: before.info}
}

// plain is the text as it reads once it is written.
func (c *change) plain() string { return toLF(strings.TrimPrefix(c.text, textfile.ByteOrderMark)) }

func (c *change) diff(text string) tool.Diff {
	d := tool.Diff{Path: c.before.path.Shown, New: text, Deleted: c.remove != ""}
	if c.before.exists {
		old := c.before.text
		if c.before.binary != "" {
			old = "[" + c.before.binary + "]\n"
		}
		d.Old = &old
	}
	return d
}

func (c *change) check() error {
	if c.remove != "" {
		return nil
	}
	data, err := c.format.encode(c.text)
	if len(data) > maxFile {
		err = errTooLarge
	}
	if err == nil {
		err = c.checkCharacters()
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", c.before.path.Short, err)
	}
	return nil
}

func editNeed(name string, p tool.Path) permission.Need {
	n := p.Need("edit", permission.Edit)
	n.Tool = name
	return n
}

// editNeeds returns the needs of a change that depends on what the files hold. Its result reveals some of that, so it
// needs to read them too.
func editNeeds(name string, paths ...tool.Path) (needs []permission.Need) {
	for _, p := range paths {
		n := p.Need("read", permission.Read)
		n.Incidental = true
		needs = append(needs, n)
	}
	for _, p := range paths {
		needs = append(needs, editNeed(name, p))
	}
	return needs
}

// missingError says that a file to be changed does not exist.
type missingError struct{ path tool.Path }

func (e missingError) Error() string { return "there is no file " + tool.OneLine(e.path.Short) }

// failingCall returns a call that can only fail with err. An error such as "old_string was not found" reveals what a file
// holds, so the call needs permission to read the file. Where reading needs no question, the user is not asked to
// approve a change that will not happen.
func (s *session) failingCall(name, title string, err error, paths ...tool.Path) *tool.Call {
	call := &tool.Call{Title: title}
	call.Run = func(ctx context.Context, r tool.Runtime) (tool.Result, error) {
		notes := onNewLine(notesOn(ctx, paths))
		if missing, ok := errors.AsType[missingError](err); ok {
			return tool.Result{}, fmt.Errorf("%w.%s%s", err, s.Suggest(r, missing.path), notes)
		}
		return tool.Result{}, fmt.Errorf("%w%s", err, notes)
	}
	for _, p := range paths {
		call.Needs = append(call.Needs, p.Need("read", permission.Read))
		call.Locations = append(call.Locations, tool.Location{Path: p.Shown})
	}
	defaults := &permission.Policy{Dir: s.Dir, Folders: []string{s.Dir}}
	if defaults.Decide(call.Needs...).Effect != rule.Allow {
		// The call must also be refused wherever a good edit would be, as in plan mode. Otherwise the refusal would
		// reveal whether the text had matched.
		for _, p := range paths {
			call.Needs = append(call.Needs, editNeed(name, p))
		}
	}
	return call
}

// propose returns the call that makes changes, and then tells the model summary.
func (s *session) propose(title, summary string, needs []permission.Need, changes ...*change) *tool.Call {
	call := &tool.Call{Title: title, Needs: needs}
	for _, c := range changes {
		call.Diffs = append(call.Diffs, c.diff(c.text))
		call.Locations = append(call.Locations, tool.Location{Path: c.before.path.Shown, Line: firstDifference(c.before.text, c.text)})
	}
	call.Run = func(ctx context.Context, _ tool.Runtime) (tool.Result, error) {
		if err := s.commit(ctx, changes); err != nil {
			return tool.Result{}, err
		}
		text := summary
		notes := ""
		var diffs []tool.Diff
		for _, c := range changes {
			after, note := s.readBack(ctx, c)
			diffs = append(diffs, c.diff(after))
			text += note
			notes += c.notes()
		}
		result := tool.Text(text + onNewLine(notes))
		result.Diffs = diffs
		result.Unsaved = unsavedTexts(changes)
		return result, nil
	}
	return call
}

// unsavedTexts returns the files that changes found with unsaved text, as the editor would have saved them.
func unsavedTexts(changes []*change) map[string][]byte {
	texts := map[string][]byte{}
	for _, c := range changes {
		if f := c.before; f.buffer == unsaved {
			texts[f.path.Real], _ = f.format.encode(f.text) // only UTF-8 comes from a buffer, and that always encodes
		}
	}
	return texts
}

func firstDifference(a, b string) int {
	if a == "" || b == "" {
		return 0
	}
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return strings.Count(a[:i], "\n") + 1
}
