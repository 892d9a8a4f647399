package acp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/sourcegraph/jsonrpc2"
)

// stream is the connection as jsonrpc2 sees it. The library hangs up at the first message that it cannot decode, so
// the stream answers those itself and passes on only the good ones.
type stream struct {
	ctx     context.Context
	lines   *bufio.Reader
	limit   int
	out     *outbox
	started chan struct{}
	ended   chan error // gets nil at the end of the input, or why reading failed

	// params belongs to the request that was read last, for the handler that the library calls next, on the same
	// goroutine. It goes around the library, which would decode it into maps and encode it again.
	params json.RawMessage
}

func newStream(ctx context.Context, in io.Reader, out *outbox) *stream {
	return &stream{
		ctx: ctx, lines: bufio.NewReaderSize(in, readBuffer), limit: maxMessage, out: out,
		started: make(chan struct{}), ended: make(chan error, 1),
	}
}

// start lets reading begin, once whoever handles the messages has the connection.
func (s *stream) start() { close(s.started) }

func (s *stream) takeParams() json.RawMessage {
	params := s.params
	s.params = nil
	return params
}

// ReadObject implements jsonrpc2.ObjectStream.
func (s *stream) ReadObject(message any) error {
	<-s.started
	for s.ctx.Err() == nil {
		line, err := readLine(s.lines, s.limit)
		switch {
		case errors.Is(err, errTooLong):
			if s.refuseLong(line, message) {
				return nil
			}
		case err != nil:
			return s.end(err)
		case s.accept(line, message):
			return nil
		}
	}
	return io.EOF
}

// end holds the connection open for the last answers, since the library closes it when reading fails.
func (s *stream) end(err error) error {
	if errors.Is(err, io.EOF) {
		s.ended <- nil
	} else {
		s.ended <- fmt.Errorf("reading from the editor: %w", err)
	}
	<-s.ctx.Done()
	return io.EOF
}

// accept decodes a line into message, or else answers it and returns false.
func (s *stream) accept(line []byte, message any) bool {
	line = trimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if len(line) == 0 {
		return false
	}
	if !json.Valid(line) {
		cause := json.Unmarshal(line, new(struct{}))
		return s.refuse(nil, jsonrpc2.CodeParseError, fmt.Sprintf("The line is not JSON (%v). Send one JSON-RPC message on each line.", cause))
	}
	e := openEnvelope(line)
	if e.isResponse() {
		return acceptResponse(e, message)
	}
	if problem := e.problem(); problem != "" {
		return s.refuse(e.id, jsonrpc2.CodeInvalidRequest, problem)
	}
	s.params = e.params
	head := append([]byte(`{"method":`), e.method...)
	if e.id != nil {
		head = append(append(head, `,"id":`...), e.id...)
	}
	return json.Unmarshal(append(head, '}'), message) == nil
}

func (e envelope) isResponse() bool { return e.method == nil && (e.result != nil || e.failure != nil) }

// problem says why e is not a request or a notification.
func (e envelope) problem() string {
	switch {
	case unquote(e.method) == "":
		return `A message must be one object with a "method" that is a string. Batches are not supported.`
	case unquote(e.version) != "2.0":
		return `A message must have "jsonrpc": "2.0".`
	case e.id != nil && !validID(e.id):
		return `A request's "id" must be a string or an integer.`
	}
	return ""
}

func validID(id []byte) bool {
	_, err := strconv.ParseInt(string(id), 10, 64)
	return err == nil || len(id) > 0 && id[0] == '"' && json.Valid(id)
}

// acceptResponse never answers: two sides that answer each other's answers would never stop.
func acceptResponse(e envelope, message any) bool {
	id, err := strconv.ParseUint(string(e.id), 10, 64)
	if err != nil {
		return false
	}
	if e.failure == nil || string(e.failure) == "null" {
		if json.Unmarshal(fmt.Appendf(nil, `{"id":%d,"result":%s}`, id, e.result), message) == nil {
			return true
		}
	} else if code, err := strconv.ParseInt(string(member(e.failure, "code")), 10, 64); err == nil {
		return failCall(id, code, unquote(member(e.failure, "message")), message)
	}
	return failCall(id, jsonrpc2.CodeInternalError, "the editor's answer is malformed", message)
}

// failCall makes message an error in answer to a call of ours.
func failCall(id uint64, code int64, text string, message any) bool {
	return json.Unmarshal(errorLine(strconv.AppendUint(nil, id, 10), code, text), message) == nil
}

// refuseLong fails the request, the editor's or ours, that the start of an overlong line belongs to.
func (s *stream) refuseLong(start []byte, message any) bool {
	text := fmt.Sprintf("The message is longer than the limit of %d MiB. Attach less, or name a large file by its path.", s.limit>>20)
	e := openEnvelope(start)
	if id, err := strconv.ParseUint(string(e.id), 10, 64); err == nil && e.isResponse() {
		return failCall(id, jsonrpc2.CodeInvalidRequest, text, message)
	}
	return s.refuse(e.id, jsonrpc2.CodeInvalidRequest, text)
}

func (s *stream) refuse(id []byte, code int64, text string) bool {
	if !validID(id) {
		id = []byte("null")
	}
	s.out.sendJSON(errorLine(id, code, text))
	s.out.awaitRoom(s.ctx)
	return false
}

func errorLine(id []byte, code int64, text string) []byte {
	line := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":`, id, code)
	return append(appendString(line, text), "}}"...)
}

// WriteObject implements jsonrpc2.ObjectStream. It never blocks, because the library calls it under a lock.
func (s *stream) WriteObject(message any) error {
	line, err := json.Marshal(message)
	if err == nil {
		s.out.sendJSON(line)
	}
	return err
}

// Close implements jsonrpc2.ObjectStream. The pipes are the caller's.
func (s *stream) Close() error { return nil }
