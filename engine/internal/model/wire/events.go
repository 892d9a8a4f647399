package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	"bulkhead/internal/budget"
)

const (
	// MaxEvent is the most bytes in one event of a stream.
	MaxEvent = 16 << 20
	// maxStream is the most bytes in one reply's stream, which ends a server that never would.
	maxStream = 256 << 20
)

var (
	errTooLarge = errors.New("the reply is too large")
	errGarbled  = errors.New("an event is not JSON")
	errCut      = errors.New("the stream ended early")
	// errDone is how a handler of events ends the reading.
	errDone = errors.New("the reply is complete")
)

// notEventsError is a body that was neither events nor JSON.
type notEventsError struct{ body []byte }

func (*notEventsError) Error() string { return "the body is not an event stream" }

// readEvents calls handle with the data of each server-sent event. It also takes what servers send in their place:
// events with no blank line between them, an "error:" field, and bare JSON, which is how Ollama streams, how Gemini
// reports an error in mid stream and how a server that cannot stream answers.
func readEvents(ctx context.Context, bodies *budget.Budget, r io.Reader, handle func(data []byte) error) error {
	s := eventScanner{handle: handle}
	lines := newLineReader(r, bodies)
	defer lines.releaseShare()
	for total := 0; lines.scan(ctx); {
		line := lines.line
		if total == 0 {
			line = trimBOM(line)
		}
		total += len(line) + 1
		if total > maxStream || len(s.data)+len(s.stray)+len(line) > MaxEvent {
			return errTooLarge
		}
		if err := s.line(line); err != nil {
			return err
		}
	}
	if errors.Is(lines.err, errTooLarge) {
		return errTooLarge
	}
	if err := s.end(); err != nil {
		return err
	}
	if errors.Is(lines.err, io.EOF) {
		return nil
	}
	return lines.err
}

type eventScanner struct {
	handle func([]byte) error
	// data is the event so far, and stray the lines that are part of no event.
	data, stray []byte
	events      int
}

func (s *eventScanner) line(line []byte) error {
	if len(line) == 0 {
		return s.dispatch()
	}
	if line[0] == '{' && len(s.data)+len(s.stray) == 0 && whole(line) {
		s.events++
		return s.handle(line)
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	switch string(field) {
	case "data":
		if len(s.data) > 0 && whole(s.data) {
			if err := s.dispatch(); err != nil {
				return err
			}
		} else if len(s.data) > 0 {
			s.data = append(s.data, '\n')
		}
		s.data = append(s.data, bytes.TrimSpace(value)...)
		// A large line loses its share of the memory budget when the next line is read, so handle its event now and not
		// at the blank line.
		if len(line) > budget.SmallBody && whole(s.data) {
			return s.dispatch()
		}
	case "error":
		if !json.Valid(value) {
			value = Encode(string(value))
		}
		return s.handle([]byte(`{"error":` + string(value) + `}`))
	case "", "event", "id", "retry":
	default:
		s.stray = append(append(s.stray, line...), '\n')
	}
	return nil
}

func (s *eventScanner) dispatch() error {
	data := s.data
	s.data = s.data[:0]
	if len(data) > budget.SmallBody {
		s.data = nil // its share is about to be released
	}
	if len(data) == 0 || data[0] != '{' && string(data) != "[DONE]" {
		// A word such as "ping" only keeps the connection open.
		return nil
	}
	s.events++
	return s.handle(data)
}

func (s *eventScanner) end() error {
	if whole(s.data) {
		if err := s.dispatch(); err != nil {
			return err
		}
	}
	stray := bytes.TrimSpace(s.stray)
	for d := json.NewDecoder(bytes.NewReader(stray)); len(stray) > 0 && stray[0] == '{'; {
		var value json.RawMessage
		if d.Decode(&value) != nil {
			return nil
		}
		if err := s.handle(value); err != nil {
			return err
		}
	}
	// A few bytes may be the start of an event that was cut.
	if s.events == 0 && len(stray) > len("event") {
		return &notEventsError{stray}
	}
	return nil
}

// whole reports whether data is a complete event. Only an object that starts its first line and ends its last can be.
func whole(data []byte) bool {
	return string(data) == "[DONE]" ||
		bytes.HasSuffix(data, []byte("}")) && bytes.IndexByte(data, '\n') < 0 && json.Valid(data)
}
