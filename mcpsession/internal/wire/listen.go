package wire

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

// listenTimeout is how long Listen waits for its stream. Some servers hold back the headers until they have an event.
const listenTimeout = 100 * time.Millisecond

// Listen opens the stream on which a server sends what no request asked for, if it has one, and keeps it open. It calls
// missed when messages may have been lost while the stream was closed.
func (s *Streamable) Listen(missed func()) {
	wait, responded := context.WithTimeout(s.life, listenTimeout)
	defer responded()
	s.listening.Go(func() { s.listen(responded, missed) })
	<-wait.Done()
}

func (s *Streamable) listen(responded, missed func()) {
	at := cursor{retry: defaultRetry}
	body, err := s.openListening(at)
	responded()
	if err != nil {
		return // the stream is optional, and servers refuse it in many ways
	}
	for reopens := 0; reopens < maxReopens; reopens++ {
		if err == nil {
			opened := time.Now()
			s.readListening(body, &at)
			if time.Since(opened) > stableStream {
				reopens = 0
			}
		}
		if err := Sleep(s.life, max(at.retry, minRetry)<<reopens); err != nil {
			return
		}
		body, err = s.openListening(at)
		err = s.checkExpiry(err)
		if errors.Is(err, ErrUnsent) {
			s.sink.Broken(err)
			return
		}
		if err == nil && at.lastID == "" {
			missed()
		}
	}
	if err == nil {
		_ = body.Close()
	}
}

func (s *Streamable) openListening(at cursor) (io.ReadCloser, error) {
	header := s.header(nil)
	if at.lastID != "" {
		header.Set("Last-Event-ID", at.lastID)
	}
	resp, err := s.endpoint.openStream(s.endpoint.newRequest(s.life, http.MethodGet, eventStream), header)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// readListening passes the stream's messages to the sink, and closes the stream when it ends for any reason.
func (s *Streamable) readListening(body io.ReadCloser, at *cursor) {
	defer body.Close()
	events := newEventReader(s.life, body, s.endpoint.Bodies, at)
	for {
		event, err := events.next()
		if err != nil {
			return
		}
		if event.isMessage() {
			receive(s.sink, event.data)
		}
		event.release()
	}
}
