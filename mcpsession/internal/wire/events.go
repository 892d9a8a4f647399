package wire

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"time"

	"bulkhead/internal/budget"
)

// The wait before a stream is opened again: the default, and the bounds on one that the server names.
const (
	defaultRetry = time.Second
	minRetry     = 20 * time.Millisecond
	maxRetry     = 30 * time.Second
)

// cursor is what is needed to open an event stream again where it broke off.
type cursor struct {
	lastID string
	retry  time.Duration
}

// event is a server-sent event that has data.
type event struct {
	name    string
	data    []byte
	release func() // of its share of memory
}

func (e event) isMessage() bool { return e.name == "" || e.name == "message" }

// eventReader reads whole events. A large one is kept on disk while it arrives, and then waits for its share of memory.
type eventReader struct {
	in     *lines
	bodies *budget.Budget
	at     *cursor
}

func newEventReader(ctx context.Context, r io.Reader, bodies *budget.Budget, at *cursor) *eventReader {
	return &eventReader{newLines(ctx, r), bodies, at}
}

// next returns the next event, which the caller must release.
func (r *eventReader) next() (event, error) {
	for {
		fields := eventFields{id: r.at.lastID}
		if err := r.readFields(&fields); err != nil {
			fields.data.Reset()
			return event{}, err
		}
		data, release, err := r.bodies.Load(r.in.ctx, &fields.data)
		if err != nil {
			fields.data.Reset()
			return event{}, err
		}
		r.at.lastID = fields.id // not earlier: resuming from a half-read event would skip it
		data = bytes.TrimSpace(data)
		if len(data) > 0 {
			return event{fields.name, data, release}, nil
		}
		release()
	}
}

// eventFields is an event while it is being read.
type eventFields struct {
	name, id string
	data     budget.Body
}

// readFields reads into e up to the next empty line.
func (r *eventReader) readFields(e *eventFields) error {
	in := r.in
	for {
		line, more, err := in.start()
		if err != nil {
			return err
		}
		in.pace.count(in.ctx, 0)
		line = bytes.TrimPrefix(line, []byte("\ufeff"))
		if more && !bytes.HasPrefix(line, []byte("data:")) {
			line, _, err = in.readRest(line)
			if err != nil {
				return err
			}
			more = false
		}
		line = bytes.TrimRight(line, "\r\n")
		if len(line) == 0 {
			return nil
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			e.name = string(value)
		case "id":
			e.id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.at.retry = min(time.Duration(ms)*time.Millisecond, maxRetry)
			}
		case "data":
			if err := e.addData(in, value, more); err != nil {
				return err
			}
		}
	}
}

// addData adds a line of data. piece is its start, and more says that the rest is still to be read from in.
func (e *eventFields) addData(in *lines, piece []byte, more bool) error {
	for {
		piece = bytes.TrimRight(piece, "\r\n")
		if e.data.Len()+int64(len(piece)) > MaxMessage {
			return ErrTooLarge
		}
		_, err := e.data.Write(piece)
		if err != nil {
			return err
		}
		if !more {
			_, err = e.data.Write([]byte("\n"))
			return err
		}
		piece, more, err = in.start()
		if err != nil {
			return err
		}
	}
}
