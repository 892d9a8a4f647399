// Package evict bounds what sessions keep beside the database: undo data, saved output, and the files that undo replaced.
// It removes the oldest first, and needs no lock, since every reader copes with a missing file.
package evict

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The folders in a session's own.
const (
	UndoFolder      = "undo"
	OutputFolder    = "output"
	RecoveredFolder = "recovered"
)

// LogSuffix ends the name of a turn's undo data.
const LogSuffix = ".log"

// Day is the unit in which messages give ages.
const Day = 24 * time.Hour

// Policy says how much is kept, for all sessions together.
type Policy struct {
	// Age is how long undo data and saved output are kept.
	Age                    time.Duration
	UndoBytes, OutputBytes int64
	// RecoveredAge is how long what undo replaced is kept, whatever its size.
	RecoveredAge time.Duration
}

// Default returns the policy that bulkhead runs with.
func Default() Policy {
	return Policy{Age: 30 * Day, UndoBytes: 2 << 30, OutputBytes: 1 << 30, RecoveredAge: 7 * Day}
}

// item is what is kept or removed as a whole.
type item struct {
	paths []string
	size  int64
	time  time.Time
}

func (i *item) add(path string, info fs.FileInfo) {
	i.paths, i.size = append(i.paths, path), i.size+info.Size()
	if info.ModTime().After(i.time) {
		i.time = info.ModTime()
	}
}

// Sweep applies a policy to the sessions' folders in dir. What it cannot read or remove waits for the next sweep.
func Sweep(ctx context.Context, dir string, p Policy) {
	var undo, output, recovered []item
	sessions, _ := os.ReadDir(dir)
	for _, session := range sessions {
		if ctx.Err() != nil {
			return
		}
		folder := filepath.Join(dir, session.Name())
		undo = append(undo, undoItems(filepath.Join(folder, UndoFolder))...)
		each(filepath.Join(folder, OutputFolder), func(path string, info fs.FileInfo) {
			if !info.IsDir() { // the file tools keep their own state in a folder here
				output = append(output, single(path, info))
			}
		})
		each(filepath.Join(folder, RecoveredFolder), func(path string, info fs.FileInfo) {
			recovered = append(recovered, item{paths: []string{path}, time: info.ModTime()})
		})
	}
	trim(ctx, undo, p.Age, p.UndoBytes)
	trim(ctx, output, p.Age, p.OutputBytes)
	trim(ctx, recovered, p.RecoveredAge, 0)
}

// undoItems returns each turn's log. The files of release 0.1.0 are one item, since its turns share them.
func undoItems(dir string) (items []item) {
	var legacy item
	each(dir, func(path string, info fs.FileInfo) {
		if strings.HasSuffix(path, LogSuffix) {
			items = append(items, single(path, info))
		} else {
			legacy.add(path, info)
		}
	})
	if len(legacy.paths) > 0 {
		items = append(items, legacy)
	}
	return items
}

func single(path string, info fs.FileInfo) item {
	return item{[]string{path}, info.Size(), info.ModTime()}
}

func each(dir string, do func(path string, info fs.FileInfo)) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			do(filepath.Join(dir, entry.Name()), info)
		}
	}
}

// trim removes the items that are older than age, and then the oldest until the rest fit in size.
func trim(ctx context.Context, items []item, age time.Duration, size int64) {
	slices.SortFunc(items, func(a, b item) int { return b.time.Compare(a.time) })
	var total int64
	for _, item := range items {
		total += item.size
		if total <= size && time.Since(item.time) <= age {
			continue
		}
		for _, path := range item.paths {
			if ctx.Err() != nil {
				return
			}
			_ = os.RemoveAll(path)
		}
	}
}
