package rpc

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sourcegraph/jsonrpc2"
)

// largeRequest is the size above which the library is not given a request to decode.
const largeRequest = 1 << 20

// stream is the jsonrpc2.ObjectStream of a connection. It hands the library only the lines that are messages, and
// answers the others itself.
type stream struct {
	ctx           context.Context
	lines         *bufio.Reader
	limit         int
	out           *outbox
	dispatchLarge func(*jsonrpc2.Request)
	ended         chan error // gets nil at the end of the input, or why reading failed
}

func newStream(ctx context.Context, in io.Reader, out *outbox, dispatchLarge func(*jsonrpc2.Request)) *stream {
	return &stream{
		ctx: ctx, lines: bufio.NewReaderSize(in, readBuffer), limit: maxMessage, out: out,
		dispatchLarge: dispatchLarge, ended: make(chan error, 1),
	}
}

// ReadObject decodes the next message. The library's type for it is private, but decodes itself.
func (s *stream) ReadObject(v any) error {
	message := v.(json.Unmarshaler)
	for s.ctx.Err() == nil {
		line, err := readLine(s.lines, s.limit)
		var decoded bool
		switch {
		case errors.Is(err, errTooLong):
			decoded = s.rejectLong(line, message)
		case err != nil:
			return s.end(err)
		default:
			decoded = s.decode(line, message)
		}
		if decoded {
			return nil
		}
	}
	return io.EOF
}

// end reports the end of the input to Serve. It returns only when the connection closes, because the library would send
// no more answers once reading has failed.
func (s *stream) end(err error) error {
	if errors.Is(err, io.EOF) {
		s.ended <- nil
	} else {
		s.ended <- fmt.Errorf("reading from the editor: %w", err)
	}
	<-s.ctx.Done()
	return io.EOF
}

// decode reports whether it has set message. If not, the line has been dealt with.
func (s *stream) decode(line []byte, message json.Unmarshaler) bool {
	line = bytes.Trim(bytes.TrimPrefix(line, []byte("\ufeff")), " \t\r\n")
	if len(line) == 0 {
		return false
	}
	h, err := readHeader(line)
	if err != nil {
		s.reject(nil, CodeParseError, fmt.Sprintf("The line is not JSON (%v). Send one JSON-RPC message on each line.", err))
		return false
	}
	if h.isResponse() {
		return decodeResponse(h, line, message)
	}
	if problem := h.problem(); problem != "" {
		s.reject(h.ID, CodeInvalidRequest, problem)
		return false
	}
	if len(line) > largeRequest {
		s.dispatchLarge(h.request())
		return false
	}
	if err := message.UnmarshalJSON(line); err != nil {
		s.reject(h.ID, CodeInvalidRequest, `A request must have a "method", and no "result" or "error".`)
		return false
	}
	return true
}

// decodeResponse never answers a bad response: two sides that answer each other's answers would never stop.
func decodeResponse(h header, line []byte, message json.Unmarshaler) bool {
	id, ok := h.callID()
	if !ok {
		return false
	}
	if err := message.UnmarshalJSON(line); err != nil {
		return failCall(id, CodeInternalError, "the editor's answer is malformed", message)
	}
	return true
}

// failCall sets message to an error response, so that the library fails our call with the given id.
func failCall(id uint64, code int64, text string, message json.Unmarshaler) bool {
	line, err := json.Marshal(jsonrpc2.Response{ID: jsonrpc2.ID{Num: id}, Error: &Error{Code: code, Message: text}})
	if err == nil {
		err = message.UnmarshalJSON(line)
	}
	return err == nil
}

// rejectLong fails the request, the editor's or ours, that an overlong line belongs to. It reports whether it has set
// message.
func (s *stream) rejectLong(start []byte, message json.Unmarshaler) bool {
	text := fmt.Sprintf("The message is longer than the limit of %d MiB. Attach less, or name a large file by its path.", s.limit>>20)
	h := readTruncatedHeader(start)
	if id, ok := h.callID(); ok && h.isResponse() {
		return failCall(id, CodeInvalidRequest, text, message)
	}
	s.reject(h.ID, CodeInvalidRequest, text)
	return false
}

// reject answers a line that is not a request, under its id if it has a valid one.
func (s *stream) reject(id json.RawMessage, code int64, text string) {
	if !validID(id) {
		id = nil
	}
	_ = rawResponse{ID: id, Error: &Error{Code: code, Message: text}}.sendTo(s.out) // A valid id always encodes.
	s.out.awaitRoom(s.ctx)
}

// WriteObject never blocks, because the library calls it under a lock.
func (s *stream) WriteObject(v any) error {
	line, err := v.(json.Marshaler).MarshalJSON()
	if err == nil {
		s.out.send(line)
	}
	return err
}

// Close does nothing: the pipes belong to the caller of Serve.
func (s *stream) Close() error { return nil }

// rawResponse is a response with any id. A nil ID is null.
type rawResponse struct {
	Version string           `json:"jsonrpc"`
	ID      json.RawMessage  `json:"id"`
	Result  *json.RawMessage `json:"result,omitempty"`
	Error   *Error           `json:"error,omitempty"`
}

func (r rawResponse) sendTo(out *outbox) error {
	r.Version = "2.0"
	line, err := json.Marshal(r)
	if err == nil {
		out.send(line)
	}
	return err
}
