package journal

import (
	"context"
	"iter"

	"bulkhead/engine/internal/store"
)

// Follow yields the events after a cursor, and waits for more until the journal closes or ctx ends.
func (j *Journal) Follow(ctx context.Context, after int64) iter.Seq2[store.Event, error] {
	return j.read(ctx, after, true)
}

// Read yields the events after a cursor, and ends when it has caught up.
func (j *Journal) Read(ctx context.Context, after int64) iter.Seq2[store.Event, error] {
	return j.read(ctx, after, false)
}

func (j *Journal) read(ctx context.Context, after int64, follow bool) iter.Seq2[store.Event, error] {
	return func(yield func(store.Event, error) bool) {
		at := max(after, 0)
		for ctx.Err() == nil {
			page, wake, err := j.page(at)
			if err != nil {
				yield(store.Event{}, err)
				return
			}
			for _, e := range page {
				if seen := int64(len(e.Text)) - (e.Cursor - at); seen > 0 {
					e.Text = e.Text[seen:]
				}
				at = e.Cursor
				if !yield(e, nil) {
					return
				}
			}
			if len(page) > 0 {
				continue
			}
			if wake == nil || !follow {
				return
			}
			select {
			case <-wake:
			case <-ctx.Done():
			}
		}
		yield(store.Event{}, ctx.Err())
	}
}

// page returns some of the events that end after at. With none, it returns what to wait on, or nil if none will come.
func (j *Journal) page(at int64) (page []store.Event, wake <-chan struct{}, err error) {
	j.mu.Lock()
	for at < j.base {
		base := j.base
		j.mu.Unlock()
		page, err = j.store.Events(j.key, at, base)
		if err != nil || len(page) > 0 {
			return page, nil, err
		}
		at = base // the session was deleted, and its last events are all that is left to tell
		j.mu.Lock()
	}
	defer j.mu.Unlock()
	for _, e := range j.tail {
		if e.Cursor > at {
			page = append(page, e)
		}
	}
	if j.openText.Len() > 0 && j.end > at {
		page = append(page, j.openEvent())
	}
	if len(page) > 0 || j.closed {
		return page, nil, nil
	}
	if j.wake == nil {
		j.wake = make(chan struct{})
	}
	return nil, j.wake, nil
}
