// Package serial hands values to a callback in order, without making the sender
// wait for it.
package serial

import "sync"

// Queue delivers on a goroutine that exists only while there is something to
// deliver.
type Queue[T any] struct {
	deliver func(T)
	add     func([]T, T) []T
	running sync.WaitGroup

	mu       sync.Mutex // guards the rest
	waiting  []T
	draining bool
	closed   bool
}

// New returns a queue. add appends a value to those waiting, and is the place to
// bound them when deliver falls behind.
func New[T any](deliver func(T), add func(waiting []T, v T) []T) *Queue[T] {
	return &Queue[T]{deliver: deliver, add: add}
}

// Put queues v, unless the queue is closed.
func (q *Queue[T]) Put(v T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	q.waiting = q.add(q.waiting, v)
	if !q.draining {
		q.draining = true
		q.running.Go(q.drain)
	}
}

func (q *Queue[T]) drain() {
	for {
		q.mu.Lock()
		batch := q.waiting
		q.waiting, q.draining = nil, len(batch) > 0
		q.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, v := range batch {
			q.deliver(v)
		}
	}
}

// Close returns once everything queued has been delivered.
func (q *Queue[T]) Close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.running.Wait()
}
