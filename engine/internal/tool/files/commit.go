package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	udiff "github.com/aymanbagabas/go-udiff"

	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
)

const (
	// editorWriteTimeout leaves an editor time to run a formatter.
	editorWriteTimeout = 30 * time.Second
	// maxFormatDiff is the longest diff of an editor's formatting that the model is shown.
	maxFormatDiff = 4 << 10
)

// commit makes all of the changes, or none.
func (s *session) commit(ctx context.Context, changes []*change) error {
	defer lockFolders(ctx, changes)()
	for _, c := range changes {
		if err := s.verify(ctx, c); err != nil {
			return err
		}
	}
	// Deletions come last, so that a crash within a move loses nothing.
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b *change) int { return min(len(a.remove), 1) - min(len(b.remove), 1) })
	var undo []func() error
	for _, c := range changes {
		back, err := s.apply(ctx, c)
		if err == nil {
			undo = append(undo, back)
			continue
		}
		err = fmt.Errorf("cannot change %s: %w", c.before.path.Short, textfile.Cause(err))
		for i := len(undo) - 1; i >= 0; i-- {
			if failed := undo[i](); failed != nil {
				err = fmt.Errorf("%w; %s was changed and could not be put back: %w", err, changes[i].before.path.Short, failed)
			}
		}
		return err
	}
	return nil
}

// verify fails if the change would no longer be the one that was approved.
func (s *session) verify(ctx context.Context, c *change) error {
	p := c.before.path
	if err := p.Recheck(); err != nil {
		return err
	}
	now, err := s.load(ctx, p)
	if err != nil {
		return fmt.Errorf("cannot change %s: %w", p.Short, err)
	}
	if now.exists != c.before.exists || now.text != c.before.text || now.buffer == conflicting ||
		now.buffer != saved && !bytes.Equal(now.data, c.before.data) {
		return fmt.Errorf("%s changed while this call was waiting, so nothing was written: read it again, then redo the change", p.Short)
	}
	if c.like == c.before.info {
		c.like = now.info
	}
	c.before = now
	return nil
}

// apply makes one change, and returns the way to take it back.
func (s *session) apply(ctx context.Context, c *change) (undo func() error, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f := c.before
	restore := func() error { return tool.WriteFile(f.path.Real, f.data, f.info) }
	if c.remove != "" {
		if target, err := os.Readlink(c.remove); err == nil {
			restore = func() error { return os.Symlink(target, c.remove) }
		}
		return restore, os.Remove(c.remove)
	}
	removeDirs, err := makeDirs(f.path.Real)
	if err != nil {
		return nil, err
	}
	byEditor, err := s.write(ctx, c)
	if err != nil {
		removeDirs()
		return nil, err
	}
	return func() error {
		if byEditor && f.exists {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			defer cancel()
			// Only the editor can put unsaved changes back.
			err := s.writeBuffer(ctx, newChange(f, f.text))
			if f.buffer == unsaved {
				return err
			}
		}
		if f.info != nil {
			return restore()
		}
		defer removeDirs()
		return os.Remove(f.path.Real)
	}, nil
}

// write gives the text to the editor where that is safe, and else to the disk.
func (s *session) write(ctx context.Context, c *change) (byEditor bool, err error) {
	f := c.before
	data, err := c.format.encode(c.text)
	if err != nil {
		return false, err
	}
	// A buffer that could not be read, or has diverged, may hold unsaved changes, which a write to the disk leaves alone.
	// A stale one is about to be reloaded, and Zed would merge that with our write, losing it or doubling lines.
	bypassEditor := f.buffer == unavailable && f.exists || f.buffer == diverged || f.buffer == stale
	if s.editor().WriteFile != nil && c.format.encoding == textfile.UTF8 && !bypassEditor {
		waiting, cancel := context.WithTimeout(ctx, editorWriteTimeout)
		defer cancel()
		err := s.writeBuffer(waiting, c)
		switch {
		case err == nil:
			s.markBufferWritten(f.path, saved)
			keepFormat(ctx, c)
			return true, nil
		case waiting.Err() != nil:
			// avante writes the file, fails to reload a buffer with unsaved changes, and never answers.
			if now, err := loadDisk(ctx, f.path); err == nil && now.exists && now.text == c.plain() {
				s.markBufferWritten(f.path, stale)
				keepFormat(ctx, c)
				return true, nil
			}
			return false, fmt.Errorf("the editor did not answer, and may yet write it: read it to see (%w)", waiting.Err())
		case f.buffer == unsaved:
			return false, fmt.Errorf("it has unsaved changes, and the editor refused the write: %w", err)
		}
	}
	if err := tool.WriteFile(f.path.Real, data, c.like); err != nil {
		return false, err
	}
	s.markBufferWritten(f.path, stale)
	return false, nil
}

func (s *session) writeBuffer(ctx context.Context, c *change) error {
	write := s.editor().WriteFile
	if write == nil {
		return errors.New("the editor is gone")
	}
	f := c.before
	text := c.format.restoreEnds(c.text)
	mark := ""
	if f.bufferBOM {
		mark = textfile.ByteOrderMark
	}
	// An editor that hands over LF line ends may add the CRs back as it saves, which would double ours. So it first
	// gets the text without CRs, and gets them only if the saved file has none.
	if f.bufferLF && text != c.text {
		if err := write(ctx, f.path.Shown, mark+c.text); err != nil {
			return err
		}
		if now, err := loadDisk(ctx, f.path); err == nil && now.format.original != "" {
			return nil
		}
	}
	return write(ctx, f.path.Shown, mark+text)
}

// keepFormat puts back the byte order mark, line ends or mode that an editor's save dropped. The text is in place
// whether or not that works.
func keepFormat(ctx context.Context, c *change) {
	now, err := loadDisk(ctx, c.before.path)
	// A new file has the editor's line ends, unless its text came with others.
	if err != nil || !now.exists || now.text != c.plain() || c.like == nil && c.text == now.text {
		return
	}
	if data, err := c.format.encode(c.text); err == nil && !bytes.Equal(data, now.data) {
		_ = tool.WriteFile(c.before.path.Real, data, cmp.Or(c.like, now.info))
	} else if c.like != nil && now.info.Mode() != c.like.Mode() {
		_ = os.Chmod(c.before.path.Real, c.like.Mode())
	}
}

// readBack returns what the file holds after c, and a note for the model if an editor's formatter changed it.
func (s *session) readBack(ctx context.Context, c *change) (text, note string) {
	p := c.before.path
	written := &snapshot{path: p, exists: c.remove == "", text: c.text}
	if !c.outdated {
		defer s.markSeen(written)
	}
	if c.remove != "" {
		return "", ""
	}
	meant := c.plain()
	now, err := s.load(ctx, p)
	if err != nil || !now.exists {
		written.text = meant
		return c.text, ""
	}
	written.text = now.text
	if now.text == meant || now.text == c.text || s.editor().WriteFile == nil {
		return c.text, ""
	}
	if diff := udiff.Unified("written", "saved", s.Mask(meant), s.Mask(now.text)); len(diff) <= maxFormatDiff {
		return now.text, "\nThe editor formatted " + p.Short + " on saving:\n" + diff
	}
	return now.text, "\nThe editor formatted " + p.Short + " on saving: read it before you edit it again."
}
