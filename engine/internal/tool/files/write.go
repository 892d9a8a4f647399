package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
)

type writeArgs struct {
	Path    string  `json:"path"`
	Content *string `json:"content"`
}

func (s *session) writeTool() *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("write",
			"Create a file, with any missing folders, or replace all of one. To change part of a file use edit.",
			`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`),
		Kind: tool.KindEdit, Action: "edit", Prepare: s.prepareWrite,
	}
}

func (s *session) prepareWrite(ctx context.Context, raw json.RawMessage) (*tool.Call, error) {
	args, err := tool.Decode[writeArgs](raw)
	if err != nil {
		return nil, err
	}
	if args.Content == nil {
		return nil, errors.New(`"content" is required: give "" for an empty file`)
	}
	if len(*args.Content) > maxFile {
		return nil, fmt.Errorf(`"content" cannot be written: %w`, errTooLarge)
	}
	if strings.HasSuffix(args.Path, "/") {
		return nil, errors.New(`"path" names a folder: give the file's name too`)
	}
	p, err := s.Resolve(args.Path)
	if err != nil {
		return nil, err
	}
	title := "Write " + s.Title(p)
	f, err := s.loadToChange(ctx, p)
	if err != nil {
		return s.failingCall("write", title, err, p), nil
	}
	c := newChange(f, f.normalize(*args.Content))
	if err := s.checkWrite(c); err != nil {
		return s.failingCall("write", title, err, p), nil
	}
	summary := "Created " + p.Short + "."
	switch {
	case f.exists && c.text == f.text:
		summary = p.Short + " had this content already, so nothing changed."
	case s.unread(f):
		summary = "Replaced " + p.Short + ", which you had not read. If you took it for a new file, tell the user: /undo brings it back."
	case f.exists:
		summary = "Replaced " + p.Short + "."
	}
	return s.propose(title, summary+f.pastedNote(c.text), []permission.Need{editNeed("write", p)}, c), nil
}

// checkWrite says why c cannot replace the whole of its file, if it cannot.
func (s *session) checkWrite(c *change) error {
	if err := s.checkSeen(c.before); err != nil {
		return err
	}
	if err := s.checkLookalike(c.before); err != nil {
		return err
	}
	if c.before.text != "" {
		if err := s.checkPasted(c.before, c.text, 1); err != nil {
			return err
		}
	}
	c.loose = c.before.hasUnseenBytes()
	return c.check()
}

// checkLookalike guards against names that only look alike. It fails if making, replacing or deleting f might hit another
// file than the model means, or add one more to several that look the same.
func (s *session) checkLookalike(f *snapshot) error {
	if f.path.Ambiguous {
		return fmt.Errorf("%w, but there are several paths that look the same: give one as it is spelt", missingError{f.path})
	}
	_, seen := s.lastSeen(f.path.Real)
	if f.path.Lookalike && f.exists && !seen {
		return errors.New("nothing was changed, since the path only looks like that of a file which you have not read: " +
			"if you mean that file, give its path as it is spelt")
	}
	return nil
}

func (s *session) loadToChange(ctx context.Context, p tool.Path) (*snapshot, error) {
	f, err := s.load(ctx, p)
	if err != nil {
		return nil, fmt.Errorf("cannot change %s: %w", p.Short, err)
	}
	return f, s.checkChangeable(f)
}

// normalize converts content to the form of f.text: without the byte order mark and the CRs, which are put back on
// writing. A new file is written as given.
func (f *snapshot) normalize(content string) string {
	if f.format.bom {
		content = strings.TrimPrefix(content, textfile.ByteOrderMark)
	}
	if strings.Contains(f.text, "\n") {
		content = strings.ReplaceAll(content, "\r\n", "\n")
	}
	return content
}
