package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"
	"go.uber.org/zap"

	"bulkhead/acp/internal/rpc"
	"bulkhead/engine"
)

// The connection's limits, as an editor meets them.
const (
	maxMessage  = 64 << 20
	maxBacklog  = 256 << 10
	maxRequests = 1024
)

const initializeLine = `{"jsonrpc":"2.0","id":"first","method":"initialize","params":{"protocolVersion":1}}` + "\n"

func bareEngine(t testing.TB) *engine.Engine {
	t.Helper()
	home := t.TempDir()
	e, err := engine.New(engine.Options{Environ: []string{"HOME=" + home, "USERPROFILE=" + home}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

type answer struct {
	ID     json.RawMessage
	Result json.RawMessage
	Error  *rpc.Error
}

// serveAll serves the whole of in, and returns the answers.
func serveAll(t *testing.T, e *engine.Engine, in io.Reader) (answers []answer) {
	t.Helper()
	var out bytes.Buffer
	if err := Serve(t.Context(), e, in, &out, nil); err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(out.Bytes()) {
		var a answer
		if err := json.Unmarshal(line, &a); err != nil || !utf8.Valid(line) || (a.Result == nil) == (a.Error == nil) {
			t.Fatalf("not a response (%v): %q", err, line)
		}
		answers = append(answers, a)
	}
	return answers
}

func TestEachLineGetsItsAnswerAndTheConnectionGoesOn(t *testing.T) {
	const unanswered, success = 1, 0
	e := bareEngine(t)
	for name, c := range map[string]struct {
		line, id string
		code     int64
	}{
		"cut short":            {`{"jsonrpc": "2.0", "id": 99, "meth`, "null", -32700},
		"prose":                {"hello", "null", -32700},
		"binary":               {"\x00\xff\xfe", "null", -32700},
		"two on a line":        {`{}{}`, "null", -32700},
		"nested too deep":      {strings.Repeat("[", 1<<20), "null", -32700},
		"not a message":        {`{"foo":"bar"}`, "null", -32600},
		"a number":             {`7`, "null", -32600},
		"a batch":              {`[{"jsonrpc":"2.0","id":1,"method":"logout"}]`, "null", -32600},
		"no version":           {`{"id":1,"method":"logout"}`, "1", -32600},
		"method is a number":   {`{"jsonrpc":"2.0","id":1,"method":7}`, "1", -32600},
		"id is an object":      {`{"jsonrpc":"2.0","id":{},"method":"logout"}`, "null", -32600},
		"id is a fraction":     {`{"jsonrpc":"2.0","id":1.5,"method":"logout"}`, "null", -32600},
		"id is null":           {`{"jsonrpc":"2.0","id":null,"method":"logout"}`, "null", -32600},
		"request and response": {`{"jsonrpc":"2.0","id":1,"method":"logout","result":{}}`, "1", -32600},
		"unknown method":       {`{"jsonrpc":"2.0","id":1,"method":"no/such"}`, "1", -32601},
		"unknown extension":    {`{"jsonrpc":"2.0","id":"a\"b","method":"_x/y","params":{}}`, `"a\"b"`, -32601},
		"params are an array":  {`{"jsonrpc":"2.0","id":1,"method":"session/new","params":[1]}`, "1", -32602},
		"params are missing":   {`{"jsonrpc":"2.0","id":1,"method":"session/new"}`, "1", -32602},
		"negative id":          {`{"jsonrpc":"2.0","id":-5,"method":"providers/list"}`, "-5", success},
		"largest id":           {`{"jsonrpc":"2.0","id":9223372036854775807,"method":"providers/list"}`, "9223372036854775807", success},
		"BOM and CRLF":         {"\ufeff" + `{"jsonrpc":"2.0","id":0,"method":"providers/list"}` + "\r", "0", success},
		"blank":                {" \r", "", unanswered},
		"unknown notification": {`{"jsonrpc":"2.0","method":"_x/y"}`, "", unanswered},
		"request without id":   {`{"jsonrpc":"2.0","method":"session/list"}`, "", unanswered},
		"cancel of nothing":    {`{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":7}}`, "", unanswered},
		"cancel of no request": {`{"jsonrpc":"2.0","method":"$/cancel_request","params":{"requestId":[]}}`, "", unanswered},
		"stray result":         {`{"jsonrpc":"2.0","id":41,"result":1e999}`, "", unanswered},
		"stray error":          {`{"jsonrpc":"2.0","id":null,"error":{"code":"x"}}`, "", unanswered},
	} {
		t.Run(name, func(t *testing.T) {
			got := serveAll(t, e, strings.NewReader(initializeLine+c.line+"\n"+strings.TrimSpace(initializeLine)))
			var others []answer
			for _, a := range got {
				if string(a.ID) != `"first"` || a.Error != nil {
					others = append(others, a)
				}
			}
			if len(got)-len(others) != 2 || (len(others) == 0) != (c.code == unanswered) || len(others) > 1 {
				t.Fatalf("answers: %+v", got)
			}
			for _, a := range others {
				code := int64(success)
				if a.Error != nil {
					code = a.Error.Code
				}
				if string(a.ID) != c.id || code != c.code {
					t.Errorf("id %s and error %v, want id %s and code %d", a.ID, a.Error, c.id, c.code)
				}
			}
		})
	}
}

func TestNothingComesBeforeInitialize(t *testing.T) {
	got := serveAll(t, bareEngine(t), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"session/list"}`+"\n"+
		`{"jsonrpc":"2.0","id":2,"method":"initialize","params":{}}`+"\n"+
		`{"jsonrpc":"2.0","id":3,"method":"initialize","params":{"protocolVersion":65535,"clientCapabilities":[]}}`))
	var result sdk.InitializeResponse
	err := json.Unmarshal(got[2].Result, &result)
	if err != nil || got[0].Error.Code != -32600 || got[1].Error.Code != -32602 || result.ProtocolVersion != 1 {
		t.Errorf("answers: %+v", got)
	}
}

// letters reads as one letter without end.
type letters struct{}

func (letters) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	return len(p), nil
}

func TestMessageLimit(t *testing.T) {
	const head, tail = `{"jsonrpc":"2.0","id":7,"method":"no/such","params":{"text":"`, `"}}`
	for size, want := range map[int64]int64{maxMessage: -32601, maxMessage + 1: -32600} {
		got := serveAll(t, bareEngine(t), io.MultiReader(
			strings.NewReader(head), io.LimitReader(letters{}, size-int64(len(head+tail))), strings.NewReader(tail+"\n"+initializeLine)))
		if len(got) != 2 || string(got[0].ID) != "7" || got[0].Error.Code != want || got[1].Error != nil {
			t.Errorf("%d bytes: %+v, want %d and then an answer to initialize", size, got, want)
		}
	}
}

// counted counts what is read from it.
type counted struct {
	line string

	mu sync.Mutex // guards n
	n  int
}

func (c *counted) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.n++
	if c.n == 1 {
		return copy(p, initializeLine), nil
	}
	return copy(p, c.line), nil
}

func TestEditorThatOnlyWritesIsHeldUp(t *testing.T) {
	e := bareEngine(t)
	for _, line := range []string{"not JSON", `{"jsonrpc":"2.0","id":1,"method":"no/such"}`, `{"jsonrpc":"2.0","id":1,"method":"session/status"}`} {
		synctest.Test(t, func(t *testing.T) {
			unread, out := io.Pipe()
			in := &counted{line: line + "\n"}
			ctx, stop := context.WithCancel(t.Context())
			served := make(chan error)
			go func() { served <- Serve(ctx, e, in, out, nil) }()
			synctest.Wait() // It would never return if reading went on.
			in.mu.Lock()
			if limit := 2*maxBacklog/50 + maxRequests; in.n > limit {
				t.Errorf("read %d lines, want at most %d", in.n, limit)
			}
			in.mu.Unlock()
			stop()
			if err := <-served; err != nil {
				t.Error(err)
			}
			_ = unread.Close()
		})
	}
}

func TestServeReturns(t *testing.T) {
	e := bareEngine(t)
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		end   func(stop func(), input *io.PipeWriter, output *io.PipeReader)
		after time.Duration
		err   error
	}{
		"when its context ends":       {func(stop func(), _ *io.PipeWriter, _ *io.PipeReader) { stop() }, 0, nil},
		"when the output closes":      {func(_ func(), _ *io.PipeWriter, out *io.PipeReader) { _ = out.Close() }, 0, nil},
		"when the input ends, unread": {func(_ func(), in *io.PipeWriter, _ *io.PipeReader) { _ = in.Close() }, rpc.DrainTimeout, nil},
		"when reading fails":          {func(_ func(), in *io.PipeWriter, _ *io.PipeReader) { in.CloseWithError(broken) }, rpc.DrainTimeout, broken},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in, input := io.Pipe()
				output, out := io.Pipe()
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				served := make(chan error)
				go func() { served <- Serve(ctx, e, in, out, nil) }()
				_, _ = io.WriteString(input, initializeLine)
				synctest.Wait()
				began := time.Now()
				c.end(stop, input, output)
				if err := <-served; !errors.Is(err, c.err) || time.Since(began) != c.after {
					t.Errorf("returned %v after %v, want %v after %v", err, time.Since(began), c.err, c.after)
				}
				_, _ = input.Close(), output.Close()
			})
		})
	}
}

// Without an engine, every handler that needs one panics.
func TestPanicCostsOnlyItsRequest(t *testing.T) {
	const status = `{"jsonrpc":"2.0","id":1,"method":"session/status","params":{"sessionId":"s"}}` + "\n"
	got := serveAll(t, nil, strings.NewReader(initializeLine+status+status))
	if len(got) != 3 || got[1].Error.Code != -32603 || got[2].Error.Code != -32603 || !strings.Contains(got[2].Error.Message, "bug") {
		t.Errorf("answers: %+v", got)
	}
}

// FuzzFraming checks that whatever comes first, only responses go out, at most one for a line, and the connection lives.
func FuzzFraming(f *testing.F) {
	for _, seed := range []string{
		initializeLine, `{"jsonrpc":"2.0","id":"\ud800","method":"x"}`, "{\"id\":\"\xff\"}", `{"id":1,"result":}`, `{"id":1,"error":null}`,
		`{"jsonrpc":"2.0","id":-0,"method":"session/prompt","params":{"prompt":[null],"sessionId":""}}`, "\n\r\n[", `{"id":1,"error":{"code":1}}`,
	} {
		f.Add([]byte(seed))
	}
	e := bareEngine(f)
	f.Fuzz(func(t *testing.T, input []byte) {
		const last = `{"jsonrpc":"2.0","id":"the very last","method":"initialize","params":{"protocolVersion":1}}`
		got := serveAll(t, e, strings.NewReader(initializeLine+string(input)+"\n"+last))
		alive := false
		for _, a := range got {
			alive = alive || string(a.ID) == `"the very last"`
			if a.Error != nil && strings.Contains(a.Error.Message, "hit a bug") {
				t.Error(a.Error)
			}
		}
		if !alive || len(got) > bytes.Count(input, []byte("\n"))+3 {
			t.Errorf("answers: %+v", got)
		}
	})
}

func TestTunnelBacklogIsLimited(t *testing.T) {
	a := &agent{log: zap.NewNop(), conn: rpc.NewConn(t.Context(), rpc.Options{})}
	conn, _ := a.dial("server")
	a.tunnelled = map[sdk.UnstableMcpRequestId]*tunnel{"1": conn.(*tunnel)}
	for range 2 * maxTunnelBacklog {
		_, _ = a.tunnelNotification(&rpc.Request{Notification: true},
			sdk.UnstableMessageMcpNotification{ServerId: "server", RequestId: "1", Method: "notifications/message"})
	}
	if got := len(a.tunnelled["1"].inbox); got != maxTunnelBacklog {
		t.Errorf("%d messages wait, want %d", got, maxTunnelBacklog)
	}
}

// This is why attachParams exists. TestServerEntries has the servers that it lets through.
func TestSDKRefusesAWholeAttach(t *testing.T) {
	for name, member := range map[string]string{
		"a server without env":        `"mcpServers":[{"name":"db","command":"db","args":[]}]`,
		"env as Lua writes no list":   `"mcpServers":[{"name":"db","command":"db","args":[],"env":{}}]`,
		"a server of an unknown type": `"mcpServers":[{"name":"db","type":"pigeon"}]`,
		"an option's unknown value":   `"mcpServers":[],"configOptions":[{"configId":"speed","value":7}]`,
	} {
		params := []byte(`{"cwd":"/project",` + member + `}`)
		if err := json.Unmarshal(params, new(attachParams)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if err := json.Unmarshal(params, new(sdk.NewSessionRequest)); err == nil {
			t.Errorf("%s: the SDK takes it", name)
		}
	}
}
