package snapshot

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// manyFiles is the number of unknown files from which it is quicker to ask git than to read them, as after a checkout.
const manyFiles = 1000

var errBudget = errors.New("too many files, or too large ones, had to be copied at once")

// fill finds out the content of each unknown file: from git where that is sure, and else by reading it.
func (s *scan) fill() {
	byRepository := map[string][]unknownFile{}
	for _, f := range s.unknown {
		byRepository[f.repository] = append(byRepository[f.repository], f)
	}
	for root, files := range byRepository {
		if s.indexes[root] != nil || len(files) >= manyFiles {
			s.index(root).matchObjects(s.ctx, files)
		}
	}

	unread := slices.DeleteFunc(slices.Clone(s.unknown), func(f unknownFile) bool { return f.borrowed })
	// Small files go first, so that the budget runs out on large ones, which are seldom written by hand.
	slices.SortFunc(unread, func(a, b unknownFile) int { return cmp.Compare(a.stamp.size, b.stamp.size) })
	budget := &budget{limits: s.options.Limits}
	peers := sync.OnceValue(s.copies.peers)
	inParallel(len(unread), func(i int) {
		if s.ctx.Err() == nil {
			unread[i].lost = s.read(unread[i], budget, peers)
		}
	})
}

// read reads a file, and copies it unless git turns out to have it.
func (s *scan) read(f unknownFile, budget *budget, peers func() []string) error {
	switch {
	case !s.options.MayRead(f.path):
		return ErrUnreadable
	case f.stamp.size > MaxFile:
		return errTooLarge
	}
	if f.object == "" {
		fits := budget.take(f.stamp.size)
		if !fits {
			return errBudget
		}
	}
	data, err := ReadFile(f.path, f.stamp)
	if err != nil {
		f.settled = false // so that it is tried again
		return err
	}
	f.hash = Hash(data)
	if f.object != "" {
		f.borrowed, f.crlf = isObject(f.object, data)
		if f.borrowed {
			return nil
		}
		if !budget.take(f.stamp.size) {
			return errBudget
		}
	}
	if f.stamp.size <= maxSmall {
		f.small = string(data)
		return nil
	}
	return s.copies.put(f.hash, data, peers())
}

// budget counts what one scan copies.
type budget struct {
	limits       Limits
	files, bytes atomic.Int64
}

func (b *budget) take(size int64) bool {
	files, bytes := b.files.Add(1), b.bytes.Add(size)
	return files <= b.limits.CopiedFiles && bytes <= b.limits.CopiedBytes
}

// inParallel calls do for each number below n, roughly in order.
func inParallel(n int, do func(i int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(workers(), (n+63)/64) {
		group.Go(func() {
			for i := next.Add(1); i <= int64(n); i = next.Add(1) {
				do(int(i - 1))
			}
		})
	}
	group.Wait()
}
