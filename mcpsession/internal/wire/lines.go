package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
)

// readBuffer is all that an idle stream holds. A longer line is gathered in
// memory that is dropped with it.
const readBuffer = 4096

// lineSink takes the lines of a child's stdout.
type lineSink interface {
	// Receive reports whether data held a message.
	Receive(data []byte) bool
	Text(line []byte)
	Dropped(error)
}

// lines splits a stream at newlines.
type lines struct {
	ctx  context.Context
	r    *bufio.Reader
	pace pacer
}

func newLines(ctx context.Context, r io.Reader) *lines {
	return &lines{ctx: ctx, r: bufio.NewReaderSize(r, readBuffer)}
}

// start returns the next line if it fits the buffer, and else its beginning,
// with more set. The bytes are valid until the next read.
func (l *lines) start() (head []byte, more bool, err error) {
	head, err = l.r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return head, true, nil
	}
	if len(head) > 0 {
		err = nil // a last line needs no newline; the next read fails again
	}
	return head, false, err
}

// readRest completes the line that head began. Past MaxMessage it fails with
// ErrTooLarge, and more says whether some of the line is still unread.
func (l *lines) readRest(head []byte) (line []byte, more bool, err error) {
	parts, size := [][]byte{bytes.Clone(head)}, len(head)
	for more = true; more; {
		head, more, err = l.start()
		if err != nil {
			break // the next read reports it
		}
		size += len(bytes.TrimRight(head, "\r\n"))
		if size > MaxMessage {
			return nil, more, ErrTooLarge
		}
		parts = append(parts, bytes.Clone(head))
	}
	return bytes.Join(parts, nil), false, nil
}

// skip discards the rest of a line.
func (l *lines) skip(more bool) {
	for more {
		_, more, _ = l.start() // the next read reports an error
		l.pace.count(l.ctx, 0)
	}
}

// readText passes the beginning of each line to sink until the stream ends.
func (l *lines) readText(sink lineSink) {
	for {
		head, more, err := l.start()
		if err != nil {
			return
		}
		l.text(sink, head, more)
	}
}

func (l *lines) text(sink lineSink, head []byte, more bool) {
	sink.Text(head)
	l.pace.count(l.ctx, len(head))
	l.skip(more)
}

// readMessages passes each line to sink, as a message or else as text, until the
// stream ends.
func (l *lines) readMessages(sink lineSink) {
	for {
		line, more, err := l.start()
		if err != nil {
			return
		}
		from := messageStart(line)
		if from < 0 {
			l.text(sink, line, more)
			continue
		}
		if more {
			line, more, err = l.readRest(line)
			if err != nil {
				sink.Dropped(err)
				l.skip(more)
				continue
			}
		}
		if understood := sink.Receive(line[from:]); understood {
			l.pace.count(l.ctx, 0)
		} else {
			l.text(sink, line, false)
		}
	}
}

// messageStart finds where JSON may begin in a line. Before it there can be a
// byte order mark, or a banner that was printed without a newline.
func messageStart(line []byte) int {
	if bytes.HasPrefix(line, []byte("[{")) {
		return 0
	}
	return bytes.IndexByte(line, '{')
}
