package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"bulkhead/engine/internal/tool"
)

type editArgs struct {
	Path       string  `json:"path"`
	OldString  *string `json:"old_string"`
	NewString  *string `json:"new_string"`
	ReplaceAll bool    `json:"replace_all"`
}

func (s *session) editTool() *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("edit",
			"Replace text in a file. Copy old_string exactly, with its indentation and without read's line numbers. "+
				"It must match once: add nearby lines to make it unique, or set replace_all.",
			`{"type":"object","properties":{"path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},`+
				`"replace_all":{"type":"boolean"}},"required":["path","old_string","new_string"]}`),
		Kind: tool.KindEdit, Prepare: s.prepareEdit,
	}
}

func (s *session) prepareEdit(ctx context.Context, raw json.RawMessage) (*tool.Call, error) {
	args, err := tool.Decode[editArgs](raw)
	switch {
	case err != nil && listsEdits(raw):
		return nil, errors.New(`there is no argument "edits", so nothing was done: ` +
			"send one edit call for each, with path, old_string and new_string. They can all go in one reply")
	case err != nil:
		return nil, err
	case args.OldString == nil || args.NewString == nil:
		return nil, errors.New(`"old_string" and "new_string" are both required: give "" as new_string to delete text`)
	}
	p, err := s.Resolve(args.Path)
	if err != nil {
		return nil, err
	}
	title := "Edit " + s.Title(p)
	c, summary, err := s.planEdit(ctx, p, args)
	if errors.Is(err, errRepeated) {
		return s.repeated(title, p), nil
	}
	if err != nil {
		return s.failingCall("edit", title, err, p), nil
	}
	return s.propose(title, summary, editNeeds("edit", p), c), nil
}

// listsEdits reports whether a call has a list of edits, as other agents' tools take.
func listsEdits(raw json.RawMessage) bool {
	var call struct {
		Edits json.RawMessage `json:"edits"`
	}
	err := json.Unmarshal(raw, &call)
	return err == nil && call.Edits != nil
}

func (s *session) planEdit(ctx context.Context, p tool.Path, args editArgs) (c *change, summary string, err error) {
	f, err := s.loadToChange(ctx, p)
	if err != nil {
		return nil, "", err
	}
	old, replacement := f.normalize(*args.OldString), f.normalize(*args.NewString)
	switch {
	case old == "" && f.text == "":
		c = newChange(f, replacement)
		return c, "Wrote " + p.Short + "." + f.pastedNote(replacement), s.checkWrite(c)
	case !f.exists:
		return nil, "", fmt.Errorf("%w: to create it use write", missingError{p})
	case old == "":
		return nil, "", errors.New("old_string is empty: give the text to replace, or use write to replace the whole file")
	}
	found, err := s.locate(f, old, replacement)
	if len(found.matches) == 0 && s.isLastEdit(p, newPastEdit(old, replacement, f.text)) {
		return nil, "", errRepeated
	}
	// A file that changed since the model read it may still be edited, if old_string matches exactly and only once.
	outdated := s.outdated(f)
	if outdated && (args.ReplaceAll || len(found.matches) != 1 || !found.exact) {
		return nil, "", errOutdated(f)
	}
	if err != nil {
		return nil, "", err
	}
	if old == replacement {
		return nil, "", fmt.Errorf("old_string and new_string are the same: give as new_string what the text is to become. %s has there:%s",
			p.Short, excerpt(strings.Split(f.text, "\n"), lineAt(f.text, found.matches[0].start)-1, maxShown, s.secrets()))
	}
	if len(found.matches) > 1 && !args.ReplaceAll {
		return nil, "", fmt.Errorf("old_string matches %d places in %s, at %s: add nearby lines to pick one, or set replace_all",
			len(found.matches), p.Short, lineNumbers(f.text, found.matches))
	}
	text, made, err := replace(f.text, found.matches)
	if err != nil {
		return nil, "", fmt.Errorf("cannot write %s: %w", p.Short, err)
	}
	if err := f.checkCuts(made); err != nil {
		return nil, "", err
	}
	if text == f.text && found.numbered {
		return nil, "", errors.New("without their line numbers old_string and new_string are the same, so there is nothing to change")
	}
	if text == f.text {
		return nil, "", fmt.Errorf("this would change nothing in %s, as old_string matches only loosely: copy its whitespace exactly", p.Short)
	}
	summary = fmt.Sprintf("Edited %s at %s.%s", p.Short, lineNumbers(f.text, made), found.notes())
	if outdated {
		summary += changedNote
	}
	s.rememberEdit(p, newPastEdit(old, replacement, text))
	c = newChange(f, text)
	c.outdated = outdated
	c.loose = !found.exact
	return c, summary, c.check()
}

// located are where an old_string stands in a file.
type located struct {
	matches []match
	// exact says that no whitespace had to be ignored, and numbered that pasted line numbers had to be.
	exact, numbered bool
}

func (p located) notes() (text string) {
	if p.numbered {
		text += numbersDropped
	}
	if !p.exact {
		text += " old_string matched but for whitespace or typographic marks; the file's indentation was kept."
	}
	return text
}

// locate finds old in f, and fails if there is no place for the edit or too many.
func (s *session) locate(f *snapshot, old, replacement string) (found located, err error) {
	found.matches, found.exact = findMatches(f.text, old, replacement)
	if len(found.matches) == 0 {
		found.numbered = true
		found.matches, found.exact, err = findNumbered(f.text, old, replacement)
	}
	switch {
	case err != nil:
		return found, err
	case len(found.matches) == 0:
		return found, fmt.Errorf("old_string was not found in %s.%s%s", f.path.Short,
			alreadyMade(f.text, replacement), closest(strings.Split(f.text, "\n"), strings.Split(old, "\n"), s.secrets()))
	case len(found.matches) > maxMatches:
		return found, fmt.Errorf("old_string matches more than %d places in %s: add nearby lines, or use a command", maxMatches, f.path.Short)
	case !found.numbered && startsLine(f.text, found.matches[0].start):
		return found, s.checkPasted(f, replacement, lineAt(f.text, found.matches[0].start))
	}
	return found, nil
}

// alreadyMade returns a hint for a model that repeats an edit, if the replacement stands once in text.
func alreadyMade(text, replacement string) string {
	if strings.TrimSpace(replacement) == "" || strings.Count(text, replacement) != 1 {
		return ""
	}
	place := lineNumbers(text, []match{{start: strings.Index(text, replacement)}})
	return " new_string is at " + place + ", so this edit may be done already."
}

// replace applies the matches that do not overlap an earlier one, and returns them.
func replace(text string, matches []match) (result string, made []match, err error) {
	var b strings.Builder
	at := 0
	for _, m := range matches {
		if m.start < at {
			continue
		}
		b.WriteString(text[at:m.start])
		b.WriteString(m.replacement())
		at = m.end
		made = append(made, m)
		if b.Len() > maxFile {
			return "", nil, errTooLarge
		}
	}
	return b.String() + text[at:], made, nil
}

func lineNumbers(text string, matches []match) string {
	const shown = 10
	var numbers []string
	for _, m := range matches[:min(len(matches), shown)] {
		numbers = append(numbers, strconv.Itoa(lineAt(text, m.start)))
	}
	switch {
	case len(matches) == 1:
		return "line " + numbers[0]
	case len(matches) > shown:
		return fmt.Sprintf("lines %s and %d more", strings.Join(numbers, ", "), len(matches)-shown)
	}
	return "lines " + strings.Join(numbers, ", ")
}
