package rpc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	sdk "github.com/coder/acp-go-sdk"
	"go.uber.org/zap"
)

// peer is the editor's end of a connection. It is for use inside a synctest bubble.
type peer struct {
	t     *testing.T
	conn  *Conn
	input *io.PipeWriter
	lines *bufio.Reader
}

func testOptions(route func(*Request) Route) Options {
	return Options{
		Route: route, SendsCancel: func() bool { return true }, Log: zap.NewNop(),
		ToError: func(err error, _ string) *Error { return &Error{Code: CodeInternalError, Message: err.Error()} },
	}
}

// connect serves every request with h until the test ends.
func connect(t *testing.T, h Handler) *peer {
	in, input := io.Pipe()
	output, out := io.Pipe()
	conn := NewConn(t.Context(), testOptions(func(*Request) Route { return Route{Handler: h} }))
	served := make(chan error)
	go func() { served <- conn.Serve(in, out) }()
	t.Cleanup(func() {
		if err := errors.Join(<-served, input.Close(), output.Close()); err != nil {
			t.Error(err)
		}
	})
	synctest.Wait()
	return &peer{t, conn, input, bufio.NewReader(output)}
}

// send writes a line, and waits until the connection has done all that it can.
func (p *peer) send(format string, args ...any) {
	p.t.Helper()
	if _, err := fmt.Fprintf(p.input, format+"\n", args...); err != nil {
		p.t.Fatal(err)
	}
	synctest.Wait()
}

func (p *peer) expect(parts ...string) {
	p.t.Helper()
	line, err := p.lines.ReadString('\n')
	for _, part := range parts {
		if !strings.Contains(line, part) {
			p.t.Errorf("got %q (%v), which lacks %s", line, err, part)
		}
	}
}

func TestHandlerGetsTheRequestAndItsResultIsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, func(r *Request) (any, error) { return []string{r.Method, r.Session, string(r.TakeParams())}, nil })
		for _, id := range []string{`7`, `0`, `-7`, `"seven"`} {
			p.send(`{"jsonrpc":"2.0","id":%s,"method":"m","params":{"n":12345678901234567890,"sessionId":"s"}}`, id)
			p.expect(`"id":`+id+`,`, `"jsonrpc":"2.0"`, `"result":["m","s","{\"n\":12345678901234567890,\"sessionId\":\"s\"}"]`)
		}
		for _, id := range []string{`7`, `0`, `-7`, `"seven"`} {
			p.send(`{"jsonrpc":"2.0","id":%s,"method":"large",%s"params":{"sessionId":"s"}}`, id, strings.Repeat(" ", largeRequest))
			p.expect(`"id":`+id+`,`, `"result":["large","s","{\"sessionId\":\"s\"}"]`)
		}
	})
}

func TestResultThatCannotBeEncodedIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, func(*Request) (any, error) { return json.RawMessage("not JSON"), nil })
		p.send(`{"jsonrpc":"2.0","id":1,"method":"m"}`)
		p.expect(`"id":1`, `"code":-32603`)
	})
}

func TestRequestsOfASessionStartInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := make(chan *Request, 3)
		p := connect(t, func(r *Request) (any, error) {
			started <- r
			<-r.Context().Done()
			return nil, r.Context().Err()
		})
		for id, session := range []string{"a", "a", "b"} {
			p.send(`{"jsonrpc":"2.0","id":%d,"method":"m%[1]d","params":{"sessionId":%q}}`, id, session)
		}
		first, other := <-started, <-started
		if first.Method != "m0" || other.Method != "m2" || len(started) > 0 {
			t.Fatalf("started %s, %s and %d more, want the first of each session", first.Method, other.Method, len(started))
		}
		first.LeaveQueue()
		if second := <-started; second.Method != "m1" {
			t.Errorf("then started %s", second.Method)
		}
		p.conn.Cancel(sdk.RequestId{Number: new(sdk.RequestIdNumber(1))})
		p.expect(`"id":1`, "canceled")
	})
}

func TestWaitingRequestsAreLimited(t *testing.T) {
	for name, c := range map[string]struct {
		size, admitted int
		urgent         bool
	}{"by number": {1, maxRequests, false}, "by size": {maxMessage, 4, false}, "urgent": {1, 2 * maxRequests, true}} {
		conn := NewConn(t.Context(), testOptions(nil))
		release, params, admitted := make(chan struct{}), make([]byte, c.size), 0
		route := Route{Urgent: c.urgent, Handler: func(*Request) (any, error) { <-release; return nil, nil }}
		for range 2 * c.admitted {
			r := &Request{conn: conn, Notification: true, params: params, cancel: func() {}, answered: make(chan struct{}), leftQueue: make(chan struct{})}
			if err := conn.enqueue(r, route); err == nil {
				admitted++
			}
		}
		close(release)
		conn.handlers.Wait()
		if admitted != c.admitted || conn.pending != (tally{}) {
			t.Errorf("%s: admitted %d, want %d; left %+v", name, admitted, c.admitted, conn.pending)
		}
	}
}

func TestCallGetsItsAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		`"result":{"b":1,"a":2}`:                   `{"b":1,"a":2}`,
		`"result":7,"error":null`:                  `7`,
		`"error":{"code":-32002,"message":"gone"}`: "the editor says: gone",
		`"error":{"code":"x"}`:                     "the editor says: the editor's answer is malformed",
		`"error":null`:                             "the editor says: the editor's answer is malformed",
	} {
		synctest.Test(t, func(t *testing.T) {
			p := connect(t, nil)
			call := p.conn.StartCall("ask", []int{1})
			p.expect(`"id":1`, `"method":"ask"`, `"params":[1]`)
			p.send(`{"jsonrpc":"2.0","id":1,%s}`, answer)
			var result json.RawMessage
			err := call.Wait(t.Context(), &result)
			got := string(result)
			if err != nil {
				got = err.Error()
			}
			if got != want || errors.Is(err, fs.ErrNotExist) != strings.Contains(answer, "-32002") {
				t.Errorf("%s: got %s, want %s", answer, got, want)
			}
		})
	}
}

func TestAbandonedCallIsCancelledOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, nil)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		call := p.conn.StartCall("ask", nil)
		if err := call.Wait(ctx, nil); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
		call.Abandon()
		p.conn.Notify("last", nil)
		p.expect(`"method":"ask"`)
		p.expect(`"method":"$/cancel_request"`, `{"requestId":1}`)
		p.expect(`"method":"last"`)
	})
}

func TestOverlongAnswerFailsItsCall(t *testing.T) {
	s := newStream(t.Context(), strings.NewReader(`{"jsonrpc":"2.0","id":3,"result":{"content":"`+strings.Repeat("x", 2<<20)+"\"}}\n"), nil, nil)
	s.limit = 1 << 20
	var got json.RawMessage
	if err := s.ReadObject(&got); err != nil || !strings.Contains(string(got), `"id":3`) || !strings.Contains(string(got), "1 MiB") {
		t.Errorf("%s, %v", got, err)
	}
}

func BenchmarkLargeMessage(b *testing.B) {
	line := `{"jsonrpc":"2.0","id":1,"method":"m","params":{"sessionId":"s","prompt":[{"type":"text","text":"` + strings.Repeat("x", 20e6) + `"}]}}`
	for b.Loop() {
		var sessions []string
		conn := NewConn(b.Context(), testOptions(func(r *Request) Route {
			sessions = append(sessions, r.Session)
			return Route{}
		}))
		if err := conn.Serve(strings.NewReader(line), io.Discard); err != nil || !slices.Equal(sessions, []string{"s"}) {
			b.Fatal(sessions, err)
		}
	}
}
