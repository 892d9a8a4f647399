package files

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/tool"
)

type patchArgs struct {
	Input string `json:"input"`
}

func (s *session) patchTool() *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("apply_patch", `Add, update, move or delete files, all or nothing. Format:
*** Begin Patch
*** Add File: path
+each line
*** Update File: path
*** Move to: new path (optional)
@@ a line above the change, such as its function's head (optional)
 about 3 lines of context before and after
-removed
+added
*** Delete File: path
*** End Patch
Start each further hunk with @@, in the file's order.`,
			`{"type":"object","properties":{"input":{"type":"string","description":"The whole patch"}},"required":["input"]}`),
		Unavailable: patchUnavailable,
		Kind:        tool.KindEdit, Action: "edit", Prepare: s.preparePatch,
	}
}

// step is a section of a patch with its paths resolved.
type step struct {
	section
	from, to tool.Path
	// entry is the folder entry that deleting or moving from takes away, which is not from.Real if that entry is a link.
	entry string
}

func (s *session) preparePatch(ctx context.Context, raw json.RawMessage) (*tool.Call, error) {
	args, err := tool.Decode[patchArgs](raw)
	if err != nil {
		return nil, err
	}
	if len(args.Input) > maxFile {
		return nil, fmt.Errorf("cannot apply the patch: %w", errTooLarge)
	}
	sections, err := parsePatch(args.Input, s.secrets())
	if err != nil {
		return nil, err
	}
	steps, paths, err := s.resolveSteps(sections)
	if err != nil {
		return nil, err
	}
	title := s.patchTitle(paths)
	plan := patchPlan{session: s}
	for _, st := range steps {
		if err := plan.addStep(ctx, st); err != nil {
			return s.failingCall("apply_patch", title, fmt.Errorf("no file was changed: %w", err), paths...), nil
		}
	}
	// A file that the patch both adds and deletes is no change.
	changes := slices.DeleteFunc(plan.changes, func(c *change) bool { return c.remove != "" && !c.before.exists })
	return s.propose(title, "Done:\n"+strings.Join(plan.summary, "\n"), editNeeds("apply_patch", paths...), changes...), nil
}

func (s *session) patchTitle(paths []tool.Path) string {
	var names []string
	for i, p := range paths {
		// Past the first three, a path is still named if a link leads it elsewhere.
		if name := s.Title(p); i < 3 || name != tool.OneLine(p.Short) {
			names = append(names, name)
		}
	}
	if rest := len(paths) - len(names); rest > 0 {
		return fmt.Sprintf("Edit %s and %d more", strings.Join(names, ", "), rest)
	}
	return "Edit " + strings.Join(names, ", ")
}

func (s *session) resolveSteps(sections []section) (steps []step, paths []tool.Path, err error) {
	touch := func(p tool.Path) {
		if !slices.Contains(paths, p) {
			paths = append(paths, p)
		}
	}
	for _, sec := range sections {
		st := step{section: sec}
		st.from, err = s.Resolve(sec.path)
		if err != nil {
			return nil, nil, err
		}
		touch(st.from)
		st.to = st.from
		if sec.moveTo != "" {
			st.to, err = s.resolveMove(st.from, sec.moveTo)
			if err != nil {
				return nil, nil, err
			}
			touch(st.to)
		}
		if sec.operation == deleteFile || st.to.Real != st.from.Real {
			dir, err := s.ResolveExactly(filepath.Dir(st.from.Shown))
			if err != nil {
				return nil, nil, err
			}
			st.entry = filepath.Join(dir.Real, filepath.Base(st.from.Shown))
			if st.entry != st.from.Real {
				touch(tool.Path{Real: st.entry, Shown: st.from.Shown, Short: st.from.Short})
			}
		}
		steps = append(steps, st)
	}
	return steps, paths, nil
}

// resolveMove finds where from is to go. A name that only looks like from's own is taken as written, so that a move can
// fix a name with invisible characters.
func (s *session) resolveMove(from tool.Path, name string) (tool.Path, error) {
	to, err := s.Resolve(name)
	if err != nil || !to.Lookalike || to.Real != from.Real {
		return to, err
	}
	return s.ResolveExactly(filepath.Join(filepath.Dir(to.Shown), filepath.Base(name)))
}

// patchPlan works a patch out in memory, with one change for each file however often the patch names it.
type patchPlan struct {
	*session
	changes []*change
	summary []string
}

// file returns the change to p so far, and whether p exists after it.
func (pl *patchPlan) file(ctx context.Context, p tool.Path) (c *change, exists bool, err error) {
	for _, c := range pl.changes {
		if c.before.path.Real != p.Real {
			continue
		}
		if c.before.path.Shown != p.Shown || c.remove != "" && c.remove != p.Real {
			return nil, false, fmt.Errorf("%s is reached through a link, and the patch names it twice: use a patch for each step", p.Short)
		}
		return c, c.remove == "", nil
	}
	f, err := pl.load(ctx, p)
	if err != nil {
		return nil, false, fmt.Errorf("cannot change %s: %w", p.Short, err)
	}
	c = newChange(f, f.text)
	pl.changes = append(pl.changes, c)
	return c, f.exists, nil
}

func (pl *patchPlan) addStep(ctx context.Context, st step) error {
	c, exists, err := pl.file(ctx, st.from)
	if err != nil {
		return err
	}
	if !exists && st.operation != addFile {
		return missingError{st.from}
	}
	if st.entry != "" && (c.before.buffer == unsaved || c.before.buffer == conflicting) {
		return fmt.Errorf("%s has unsaved changes in the editor: ask the user to save or close it", st.from.Short)
	}
	if st.operation == deleteFile {
		if err := pl.checkLookalike(c.before); err != nil {
			return err
		}
		c.text = ""
		c.remove = st.entry
		pl.summary = append(pl.summary, "D "+st.from.Short)
		return pl.checkSeen(c.before)
	}
	if err := pl.checkChangeable(c.before); err != nil {
		return err
	}
	if st.operation == addFile {
		return pl.add(c, st, exists)
	}
	return pl.update(ctx, c, st)
}

func (pl *patchPlan) add(c *change, st step, exists bool) error {
	if exists && pl.unread(c.before) {
		return fmt.Errorf("%s exists already: read it, then update it or add it again", st.from.Short)
	}
	var content strings.Builder
	for _, line := range st.content {
		content.WriteString(strings.TrimPrefix(line, "+") + "\n")
	}
	c.text = content.String()
	c.remove = ""
	pl.summary = append(pl.summary, "A "+st.from.Short+afterName(c.before.pastedNote(c.text)))
	return pl.checkWrite(c)
}

func (pl *patchPlan) update(ctx context.Context, c *change, st step) error {
	result, err := applyHunks(c.text, st.hunks, pl.secrets())
	moves := st.entry != ""
	// A file that changed since the model read it may still be patched, if each hunk matches exactly and only once.
	c.outdated = pl.outdated(c.before)
	if c.outdated && (moves || !result.certain) {
		return errOutdated(c.before)
	}
	if err != nil {
		return fmt.Errorf("%s, %w", st.from.Short, err)
	}
	c.text = result.text
	c.loose = c.loose || result.loose
	if err := c.check(); err != nil {
		return err
	}
	if moves {
		return pl.move(ctx, c, st)
	}
	line := "M " + st.from.Short + result.ambiguities
	if c.outdated {
		line += afterName(changedNote)
	}
	pl.summary = append(pl.summary, line)
	return nil
}

// afterName returns a note, which may be empty, ready to append to a file's name.
func afterName(note string) string {
	if note == "" {
		return ""
	}
	return ":" + note
}

func (pl *patchPlan) move(ctx context.Context, from *change, st step) error {
	to, exists, err := pl.file(ctx, st.to)
	if err != nil {
		return err
	}
	if exists {
		return fmt.Errorf("cannot move %s to %s, which exists: delete that first", st.from.Short, st.to.Short)
	}
	if err := pl.checkLookalike(to.before); err != nil {
		return err
	}
	to.text = from.text
	to.format = from.format
	to.like = from.like
	to.remove = ""
	from.text = ""
	from.remove = st.entry
	pl.summary = append(pl.summary, "R "+st.from.Short+" -> "+st.to.Short)
	return to.check()
}

// patchUnavailable keeps apply_patch for the models that are trained on it, unless the user asks for it by name.
func patchUnavailable(in tool.Situation) string {
	switch {
	case in.SwitchedOn("apply_patch"):
		return ""
	case !in.Patches:
		return "the model is not trained on it"
	}
	return tool.Unless(in.Available("edit"), "edit is not available")
}
