package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"go.uber.org/zap"

	"bulkhead/engine"
	"bulkhead/internal/wellformed"
)

// heartbeat is the longest that a stream stays silent. Proxies drop quiet connections.
const heartbeat = 20 * time.Second

// The values of the parameter "until".
const (
	untilNextClose = ""
	untilClosed    = "closed"
	untilTurnEnded = "turn_ended"
	untilNow       = "now"
)

// stream is one reader's place in a journal. It holds no queue: a reader that stalls is simply further behind.
type stream struct {
	w       http.ResponseWriter
	after   engine.Cursor
	until   string
	started bool
}

func (a *api) events(w http.ResponseWriter, r *http.Request) error {
	out, err := newStream(w, r)
	if err != nil {
		return err
	}
	s, err := a.session(r)
	switch {
	case err != nil && !errors.Is(err, engine.ErrClosed):
		return err
	case err != nil && out.until == untilNextClose && r.Method != http.MethodHead:
		err = a.followClosed(r.Context(), out, r.PathValue("id"))
	case err != nil || out.until == untilNow || r.Method == http.MethodHead:
		err = out.copy(a.engine.History(r.Context(), r.PathValue("id"), out.after))
	default:
		err = out.follow(r.Context(), s)
	}
	switch {
	case !out.started && err != nil:
		return err
	case !out.started:
		// This tells an EventSource to stop reconnecting.
		writeHeader(w, http.StatusNoContent)
	case err != nil:
		a.log.Debug("event stream broke", zap.Error(err))
		// Abort the response: ending it normally would tell the reader that it has every event.
		panic(http.ErrAbortHandler)
	}
	extendDeadline(w)
	return nil
}

func newStream(w http.ResponseWriter, r *http.Request) (*stream, error) {
	query := r.URL.Query()
	text := cmp.Or(r.Header.Get("Last-Event-ID"), query.Get("after"), "0")
	after, err := strconv.ParseInt(text, 10, 64)
	if err != nil || after < 0 {
		return nil, refuse(codeInvalid, "%.40q is not a cursor: use the id of an event, or 0 for the start", text)
	}
	until := query.Get("until")
	if until != untilNextClose && until != untilClosed && until != untilTurnEnded && until != untilNow {
		return nil, refuse(codeInvalid, `"until" must be %s, %s or %s`, untilClosed, untilTurnEnded, untilNow)
	}
	return &stream{w: w, after: engine.Cursor(after), until: until}, nil
}

// followClosed sends the history of a closed session, and follows it once it is open again. An opening or a deletion that
// withoutResult not come over HTTP is noticed at the next heartbeat.
func (a *api) followClosed(ctx context.Context, out *stream, id string) error {
	woken, stop := a.wakers.listen(id)
	defer stop()
	for {
		s, err := a.engine.Session(ctx, id)
		if err == nil {
			return out.follow(ctx, s)
		}
		if errors.Is(err, engine.ErrClosed) {
			err = cmp.Or(out.beat(), out.copy(a.engine.History(ctx, id, out.after)))
		}
		if errors.Is(err, engine.ErrNoSession) {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case <-woken:
		case <-time.After(heartbeat):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// follow sends what s has and will have. At each heartbeat it stops reading and resumes from its cursor, as a client
// would, so that one goroutine does all the writing.
func (out *stream) follow(ctx context.Context, s *engine.Session) error {
	for {
		if err := out.beat(); err != nil {
			return err
		}
		beat, cancel := context.WithTimeout(ctx, heartbeat)
		err := out.copy(s.Events(beat, out.after))
		due := beat.Err() != nil && ctx.Err() == nil
		cancel()
		if err == nil || !due || !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

func (out *stream) beat() error {
	return out.send(func(w io.Writer) error { _, err := io.WriteString(w, ":\n\n"); return err })
}

func (out *stream) copy(events iter.Seq2[engine.Event, error]) error {
	for event, err := range events {
		if err != nil {
			return err
		}
		if err := out.send(func(w io.Writer) error { return writeEvent(w, event) }); err != nil {
			return err
		}
		out.after = event.Cursor
		if out.until == untilTurnEnded && event.Type == engine.EventTurnEnded {
			break
		}
	}
	return nil
}

func (out *stream) send(write func(io.Writer) error) error {
	if !out.started {
		out.started = true
		out.w.Header().Set("Content-Type", "text/event-stream")
		out.w.Header().Set("X-Accel-Buffering", "no")
	}
	extendDeadline(out.w)
	if err := write(out.w); err != nil {
		return err
	}
	return http.NewResponseController(out.w).Flush()
}

// writeEvent relies on the encoder to put the whole event on one line, and to end that line.
func writeEvent(w io.Writer, event engine.Event) error {
	if _, err := fmt.Fprintf(w, "id: %d\nevent: %s\ndata: ", event.Cursor, event.Type); err != nil {
		return err
	}
	if err := wellformed.Encode(w, event); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}
