package rpc

import (
	"context"
	"io"
	"sync"

	"bulkhead/internal/wellformed"
)

// maxBacklog is how many bytes may wait to be written before awaitRoom blocks.
const maxBacklog = 256 << 10

// outbox writes lines in the order that they were sent. A line goes out at once if the writer is idle, and together
// with the others that came meanwhile if not. Sending never blocks, so a caller that sends in a loop must
// call awaitRoom.
type outbox struct {
	ctx  context.Context
	wake chan struct{}

	mu       sync.Mutex // guards the fields below
	queued   []byte
	writing  bool
	progress chan struct{} // closed when the writer finishes a batch; nil while nobody waits for that
}

// newOutbox starts the writer, which ends with ctx or after a failed write. Nothing waits for it, because nothing can
// interrupt a Write that is blocked.
func newOutbox(ctx context.Context, w io.Writer, failed func(error)) *outbox {
	o := &outbox{ctx: ctx, wake: make(chan struct{}, 1)}
	go func() {
		if err := o.run(w); err != nil {
			failed(err)
		}
	}()
	return o
}

func (o *outbox) run(w io.Writer) error {
	var batch []byte
	for o.ctx.Err() == nil {
		batch = o.swap(batch)
		if len(batch) > 0 {
			if _, err := w.Write(batch); err != nil {
				return err
			}
			continue
		}
		select {
		case <-o.wake:
		case <-o.ctx.Done():
		}
	}
	return nil
}

// swap returns the queued lines, and reuses the buffer of the batch that was just written.
func (o *outbox) swap(written []byte) []byte {
	if cap(written) > 2*maxBacklog {
		written = nil // Do not keep the buffer of one large message.
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	batch := o.queued
	o.queued, o.writing = written[:0], len(batch) > 0
	if o.progress != nil {
		close(o.progress)
		o.progress = nil
	}
	return batch
}

// send queues a copy of one JSON message, and adds the line end.
func (o *outbox) send(line []byte) {
	if o.ctx.Err() != nil {
		return
	}
	line = wellformed.JSON(line) // It may hold another program's JSON, which encoding/json copies even if it is not Unicode.
	o.mu.Lock()
	o.queued = append(append(o.queued, line...), '\n')
	o.mu.Unlock()
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// awaitRoom returns true once the backlog is small, and false if ctx ends first.
func (o *outbox) awaitRoom(ctx context.Context) bool {
	return o.await(ctx, func() bool { return len(o.queued) < maxBacklog })
}

// flush returns once everything is written, or the connection has closed.
func (o *outbox) flush() {
	o.await(o.ctx, func() bool { return len(o.queued) == 0 && !o.writing })
}

func (o *outbox) await(ctx context.Context, ready func() bool) bool {
	for ctx.Err() == nil {
		o.mu.Lock()
		if ready() {
			o.mu.Unlock()
			return true
		}
		if o.progress == nil {
			o.progress = make(chan struct{})
		}
		progress := o.progress
		o.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
		case <-o.ctx.Done():
			return false
		}
	}
	return false
}
