package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
)

// Undo puts back, as they were before the turn, the files that are still as it left them. Once it has begun it goes
// on to the end, since half an undo helps nobody; after an error, nothing has been changed.
func (s *Store) Undo(ctx context.Context, c Changes) (Report, error) {
	return s.apply(ctx, c, func(c change) (from, to state) { return c.After, c.Before })
}

// Redo is the reverse of Undo.
func (s *Store) Redo(ctx context.Context, c Changes) (Report, error) {
	return s.apply(ctx, c, func(c change) (from, to state) { return c.Before, c.After })
}

func (s *Store) apply(ctx context.Context, c Changes, direction func(change) (from, to state)) (Report, error) {
	report := Report{Notes: slices.Clone(c.Notes)}
	if err := ctx.Err(); err != nil || c.List == "" {
		return report, err
	}
	list, err := s.loadList(c.List)
	if errors.Is(err, fs.ErrNotExist) {
		report.Notes = append(report.Notes, "This session has no record of the turn's file changes, so files stay as they are.")
		return report, nil
	}
	if err != nil {
		return report, err
	}
	reasons := map[string][]string{}
	// Removals go first, to make way where a file and a folder changed places.
	for _, removals := range []bool{true, false} {
		for _, c := range list {
			from, to := direction(c)
			if to.absent() != removals {
				continue
			}
			path := string(c.Path)
			switch done, err := s.restore(path, string(c.Base), from, to); {
			case err != nil:
				why := "left alone because " + err.Error()
				report.Skipped, reasons[why] = append(report.Skipped, path), append(reasons[why], path)
			case done && c.Partial:
				const why = "also changed by someone else during the turn; their change, and what came before it, is kept"
				report.Restored, reasons[why] = append(report.Restored, path), append(reasons[why], path)
			case done:
				report.Restored = append(report.Restored, path)
			}
		}
	}
	slices.Sort(report.Restored)
	slices.Sort(report.Skipped)
	report.Notes = append(report.Notes, sentences(reasons)...)
	return report, nil
}

func sentences(reasons map[string][]string) (notes []string) {
	const named = 5
	for why, paths := range reasons {
		subject := strings.Join(paths[:min(len(paths), named)], ", ")
		if len(paths) > named {
			subject += fmt.Sprintf(" and %d more", len(paths)-named)
		}
		notes = append(notes, subject+": "+why+".")
	}
	slices.Sort(notes)
	return notes
}

// restore takes one file from a state to another, and reports whether there was anything to do.
func (s *Store) restore(path, base string, from, to state) (bool, error) {
	if lost := cmp.Or(to.Lost, from.Lost); lost != "" {
		return false, errors.New(lost)
	}
	dir := filepath.Dir(path)
	if resolved, _ := resolve(dir); resolved != dir {
		return false, errors.New("its folder has become a link")
	}
	var now state
	if st := stampOf(path); st.isFile() {
		data, err := s.read(path, st)
		if err != nil {
			return false, err
		}
		now = state{Mode: st.mode, Hash: hashOf(data)}
	}
	switch {
	case now == to:
		return false, nil
	case now != from:
		return false, errors.New("it has been changed since")
	case to.absent():
		return true, failed(remove(path, base))
	}
	data, err := s.blobs.get(to.Hash)
	if err == nil {
		err = os.MkdirAll(dir, 0o777) //nolint:gosec // the user's own folder, under their umask
	}
	if err == nil {
		err = put(path, data, to.Mode)
	}
	return true, failed(err)
}

// put writes over a file as the file tools do, so that it keeps its owner, and replaces anything else.
func put(path string, data []byte, mode fs.FileMode) error {
	info, err := os.Lstat(path)
	if err == nil && info.Mode().IsRegular() && mode.IsRegular() {
		if err := tool.WriteFile(path, data, info); err != nil || info.Mode() == mode {
			return err
		}
		return os.Chmod(path, mode)
	}
	if err == nil && info.IsDir() {
		_ = os.Remove(path) // only if it is empty; otherwise replace says what is in the way
	}
	return replace(path, data, mode)
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("restoring it failed: %w", textfile.Cause(err))
}

// remove removes a file, and the folders below base that this leaves empty.
func remove(path, base string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	for dir := filepath.Dir(path); len(dir) > len(base) && os.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}
