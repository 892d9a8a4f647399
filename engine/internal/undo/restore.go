package undo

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

	"bulkhead/engine/internal/activity"
	"bulkhead/engine/internal/evict"
)

// Report says what Undo or Redo did. Its paths are absolute.
type Report struct {
	Restored []string
	// Partial are those of Restored that someone else changed within the turn. They went back only as far as that.
	Partial []string
	Left    []Left
	// Notes say what was not recorded, as sentences.
	Notes []string
	// Replaced is the folder with all that was removed or overwritten, and Earlier the one with the files that were left
	// as they were before the turn. Either is empty if there is nothing in it.
	Replaced, Earlier string
	// Stopped says that ctx ended before all files were handled. Another call does the rest.
	Stopped bool
}

// Left is a file that was not restored. Reason is a clause about "it".
type Left struct{ Path, Reason string }

var errChanged = errors.New("it has changed since")

// Undo puts back, as they were before the turn, the files that are still as it left them. The folders of the report
// name files by their paths from workDir. After an error, nothing has been changed.
func (s *Session) Undo(ctx context.Context, c Changes, workDir string) (Report, error) {
	return s.restoreAll(ctx, c, workDir, true)
}

// Redo is the reverse of Undo.
func (s *Session) Redo(ctx context.Context, c Changes, workDir string) (Report, error) {
	return s.restoreAll(ctx, c, workDir, false)
}

func (s *Session) read(c Changes) (r *record, err error) {
	dir := filepath.Join(s.dir, evict.UndoFolder)
	switch {
	case c.Log != "":
		r, err = readLog(filepath.Join(dir, filepath.Base(c.Log)))
	case c.List != "":
		r, err = readLegacy(dir, c.List)
	default:
		r = &record{}
	}
	if errors.Is(err, fs.ErrNotExist) {
		policy := evict.Default()
		note := fmt.Sprintf("There is no record of the turn's file changes any more, so files stay as they are. "+
			"Records are kept for %d days, and up to %d GiB in all.", policy.Age/evict.Day, policy.UndoBytes>>30)
		r, err = &record{notes: []string{note}}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the record of this turn's file changes cannot be read: %w", err)
	}
	r.notes = append(r.notes, c.Notes...)
	return r, nil
}

// restoration is one undo or redo.
type restoration struct {
	back              bool
	store             contentStore
	replaced, earlier *recovery
	report            Report
}

func (s *Session) restoreAll(ctx context.Context, c Changes, workDir string, back bool) (Report, error) {
	if err := s.Wait(ctx); err != nil {
		return Report{}, err
	}
	record, err := s.read(c)
	if err != nil {
		return Report{}, err
	}
	r := &restoration{back: back, store: record.store, report: Report{Notes: record.notes}}
	r.replaced, r.earlier = s.newRecoveries(workDir)

	var paths []string
	for _, c := range record.changes {
		paths = append(paths, string(c.Path))
	}
	claim, err := s.store.board.Begin(activity.Claim{Session: s.id, Kind: activity.Edit, Paths: paths})
	if err != nil {
		return Report{}, err
	}
	defer claim.End()
	// Removals go first, to make way where a file and a folder changed places.
	slices.SortStableFunc(record.changes, func(a, b change) int { return r.order(a) - r.order(b) })
	for _, c := range record.changes {
		if ctx.Err() != nil {
			r.report.Stopped = true
			break
		}
		r.handle(c)
	}
	_, _ = claim.Report(r.report.Restored) // the others' claims do not matter: each file was checked as it was restored

	slices.Sort(r.report.Restored)
	slices.SortFunc(r.report.Left, func(a, b Left) int { return strings.Compare(a.Path, b.Path) })
	r.report.Replaced, r.report.Earlier = r.replaced.folder(), r.earlier.folder()
	return r.report, nil
}

func (r *restoration) direction(c change) (from, to state) {
	if r.back {
		return c.After, c.Before
	}
	return c.Before, c.After
}

func (r *restoration) order(c change) int {
	if _, to := r.direction(c); to.absent() {
		return 0
	}
	return 1
}

// handle restores one file if it can, and reports what became of it.
func (r *restoration) handle(c change) {
	// Skip a file that is already as the turn found it. On redo, also skip one that undo never touches.
	if c.Before == c.After && c.Before.Lost == "" && c.LaterUncertain == "" ||
		!r.back && cmp.Or(c.Uncertain, c.Before.Lost, c.After.Lost) != "" {
		return
	}
	path := string(c.Path)
	restored, err := r.restore(c)
	switch {
	case err != nil:
		r.report.Left = append(r.report.Left, Left{path, err.Error()})
		r.offerEarlier(c)
	case restored:
		r.report.Restored = append(r.report.Restored, path)
		if c.Partial && r.back {
			r.report.Partial = append(r.report.Partial, path)
		}
	}
}

// offerEarlier saves what undo would have put in the place of a file that it leaves, so that the user can decide.
func (r *restoration) offerEarlier(c change) {
	if !r.back || c.Before.Hash == "" {
		return
	}
	if data, err := r.store.get(c.Before.Hash); err == nil {
		_ = r.earlier.save(string(c.Path), data, c.Before.Mode) // the file itself is untouched
	}
}

// restore takes one file from a state to the other, and reports whether there was anything to do.
func (r *restoration) restore(c change) (bool, error) {
	path := string(c.Path)
	from, to := r.direction(c)
	if why := cmp.Or(to.Lost, from.Lost); why != "" {
		if _, err := os.Lstat(path); to.absent() && errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return false, errors.New(why)
	}
	dir := filepath.Dir(path)
	if resolved, _ := resolve(dir); resolved != dir {
		return false, errors.New("its folder has become a link")
	}
	_, now, current := readState(path, func(string) bool { return true })
	switch {
	case now == to:
		return false, nil
	case c.Uncertain != "":
		return false, errors.New(c.Uncertain)
	case now != from && c.LaterUncertain != "" && r.back:
		return false, errors.New(c.LaterUncertain)
	case now.Lost != "":
		return false, errors.New(now.Lost)
	case now != from:
		return false, errChanged
	}
	var data []byte
	if !to.absent() {
		var err error
		data, err = r.store.get(to.Hash)
		if err != nil {
			return false, err
		}
	}
	if err := r.preserve(path, now, current); err != nil {
		return false, err
	}
	if to.absent() {
		return true, failed(remove(path, string(c.Base)))
	}
	if err := os.MkdirAll(dir, 0o777); err != nil { //nolint:gosec // the user's own folder, under their umask
		return false, failed(err)
	}
	return true, failed(put(path, data, to.Mode))
}

// preserve keeps a file that is about to go: for the way back, and for the user.
func (r *restoration) preserve(path string, now state, data []byte) error {
	if now.absent() {
		return nil
	}
	if err := r.store.put(now.Hash, data); err != nil {
		return err
	}
	return r.replaced.save(path, data, now.Mode)
}
