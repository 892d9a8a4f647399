package wire

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"time"
)

// The wait before a stream is opened again, unless the server names another.
const (
	defaultRetry = time.Second
	maxRetry     = 30 * time.Second
)

// cursor is what outlasts one connection of an event stream.
type cursor struct {
	lastID string
	retry  time.Duration
}

// readEvents passes each server-sent event that has data to take, until that
// returns false, which is the only way to get a nil error.
func (c *cursor) readEvents(ctx context.Context, r io.Reader, take func(name string, data []byte) (more bool)) error {
	in := newLines(ctx, r)
	var name string
	var data []byte
	id := c.lastID
	for {
		line, more, err := in.start()
		if more {
			line, _, err = in.gather(line)
		}
		if err != nil {
			return err
		}
		in.pace.spend(ctx, 0)
		line = bytes.TrimRight(bytes.TrimPrefix(line, []byte("\ufeff")), "\r\n")
		if len(line) == 0 {
			c.lastID = id // only now: resuming from a half-read event would skip it
			if data = bytes.TrimSpace(data); len(data) > 0 && !take(name, data) {
				return nil
			}
			name, data = "", nil
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			name = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				c.retry = min(time.Duration(ms)*time.Millisecond, maxRetry)
			}
		case "data":
			if len(data)+len(value) > MaxMessage {
				return ErrTooLarge
			}
			data = append(append(data, value...), '\n')
		}
	}
}

func isMessage(event string) bool { return event == "" || event == "message" }
