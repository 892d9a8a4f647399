package wire

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"bulkhead/internal/budget"
)

const fakeURL = "http://127.0.0.1/mcp?key=hunter2"

func fakeEndpoint(via http.RoundTripper) Endpoint {
	address, _ := url.Parse(fakeURL)
	return Endpoint{URL: address, Via: via, Bodies: budget.ForBodies()}
}

// fakeServer answers without a network.
type fakeServer func(*http.Request) (status int, media string, body io.Reader)

func (f fakeServer) RoundTrip(req *http.Request) (*http.Response, error) {
	status, media, body := f(req)
	closer, ok := body.(io.ReadCloser)
	if !ok {
		closer = io.NopCloser(body)
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {media}}, Body: closer}, nil
}

// streams is a server that answers each request with the next of some event streams, and then with empty ones.
func streams(bodies ...string) fakeServer {
	return func(*http.Request) (int, string, io.Reader) {
		var body string
		if len(bodies) > 0 {
			body, bodies = bodies[0], bodies[1:]
		}
		return http.StatusOK, eventStream, strings.NewReader(body)
	}
}

func firstRequest() *jsonrpc.Request {
	id, _ := jsonrpc.MakeID("first")
	return &jsonrpc.Request{ID: id, Method: "tools/call"}
}

// response answers firstRequest.
func response(result string) string { return `{"jsonrpc":"2.0","id":"first","result":` + result + `}` }

// callOnce sends firstRequest over Streamable HTTP, and returns its result.
func callOnce(ctx context.Context, endpoint Endpoint) (result string, err error) {
	s := NewStreamable(endpoint, nil)
	defer s.Close()
	err = s.Send(ctx, Message{Body: firstRequest(), Reply: func(msg jsonrpc.Message) bool {
		if answer, ok := msg.(*jsonrpc.Response); ok {
			result = string(answer.Result)
			if answer.Error != nil {
				result = answer.Error.Error()
			}
		}
		return result != ""
	}})
	return result, err
}

// oddStreams are the bodies of a POST and of the GETs that resume it. Each case ends in the result 7.
func oddStreams() map[string][]string {
	answer := "data: " + response("7") + "\n\n"
	return map[string][]string{
		"an event that is no message": {"data: keep-alive\n\n" + answer},
		"a batch":                     {"data: [" + response("7") + "]\n\n"},
		"a byte order mark":           {"\ufeff" + answer},
		"a torn event":                {"id: 1\n\ndata: {", answer},
		"a silent resumption":         {"id: 1\n\n", "", answer},
	}
}

func TestOddStreamStillGivesItsAnswer(t *testing.T) {
	cases := oddStreams()
	cases["several lines"] = []string{"data: " + strings.ReplaceAll(response("7"), ",", ",\ndata: ") + "\n\n"}
	cases["more after the answer"] = []string{strings.Repeat("data: "+response("7")+"\n\n", 3)}
	for name, bodies := range cases {
		synctest.Test(t, func(t *testing.T) {
			if got, err := callOnce(t.Context(), fakeEndpoint(streams(bodies...))); err != nil || got != "7" {
				t.Errorf("%s: %q, %v", name, got, err)
			}
		})
	}
}

func TestOddBody(t *testing.T) {
	for name, c := range map[string]struct {
		status            int
		media, body, want string
		err               error
	}{
		"of the wrong type":  {200, "text/plain", response("7"), "7", nil},
		"a batch":            {200, "application/json", "[" + response("7") + "]", "7", nil},
		"half a pair":        {200, "application/json", response(`"\ud83e"`), `"\ufffd"`, nil},
		"a malformed error":  {200, "application/json", `{"jsonrpc":"2.0","id":"first","error":7}`, "the server answered with the error 7", nil},
		"answered elsewhere": {202, "", "", "", nil},
		"not the answer":     {200, "application/json", `{"jsonrpc":"2.0","method":"x"}`, "", errNotMCP},
	} {
		server := fakeServer(func(*http.Request) (int, string, io.Reader) { return c.status, c.media, strings.NewReader(c.body) })
		if got, err := callOnce(t.Context(), fakeEndpoint(server)); !errors.Is(err, c.err) || got != c.want {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

// spaces reads as white space, and counts what it has given.
type spaces struct{ n int }

func (s *spaces) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	s.n += len(p)
	return len(p), nil
}

func TestEndlessResponseIsReadOnlyUpToTheLimit(t *testing.T) {
	for _, c := range []struct {
		status      int
		media, want string
	}{{200, "application/json", "32 MiB"}, {200, eventStream, "32 MiB"}, {400, "text/plain", "400"}} {
		endless := new(spaces)
		server := fakeServer(func(*http.Request) (int, string, io.Reader) {
			return c.status, c.media, io.MultiReader(strings.NewReader("data:"), endless)
		})
		_, err := callOnce(t.Context(), fakeEndpoint(server))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") || endless.n > MaxMessage+2*readBuffer {
			t.Errorf("%+v: %.200v, after %d bytes", c, err, endless.n)
		}
	}
}

func TestLargestMessageFitsAnEvent(t *testing.T) {
	result := `"` + strings.Repeat("x", MaxMessage-len(response(`""`))) + `"`
	if got, err := callOnce(t.Context(), fakeEndpoint(streams("data: "+response(result)+"\n\n"))); err != nil || got != result {
		t.Errorf("%d bytes, %v", len(got), err)
	}
}

func TestConfiguredHeaderWinsOverAPasswordInTheURL(t *testing.T) {
	for configured, want := range map[string]string{"Authorization": "Bearer token", "X-Other": "Basic dXNlcjpwYXNz"} {
		endpoint := fakeEndpoint(fakeServer(func(req *http.Request) (int, string, io.Reader) {
			return 200, "application/json", strings.NewReader(response(`"` + req.Header.Get("Authorization") + `"`))
		}))
		endpoint.URL.User, endpoint.Headers = url.UserPassword("user", "pass"), map[string]string{configured: "Bearer token"}
		if got, err := callOnce(t.Context(), endpoint); err != nil || got != `"`+want+`"` {
			t.Errorf("with %s, the server got %s (%v)", configured, got, err)
		}
	}
}

// channelSink makes the transport wait until the test takes each message.
type channelSink struct {
	Sink
	messages chan jsonrpc.Message
	broken   chan error
}

func (c channelSink) Receive(msg jsonrpc.Message) { c.messages <- msg }
func (channelSink) Text([]byte)                   {}
func (c channelSink) Broken(err error)            { c.broken <- err }

func TestSSEIsReadNoFasterThanItIsHandledAndToItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 20
		message := "data: noise\n\ndata: " + response(`"`+strings.Repeat("x", readBuffer)+`"`) + "\n\n"
		body := strings.NewReader("event: ping\ndata: 1\n\nevent: endpoint\ndata: /post\n\n" + strings.Repeat(message, count))
		sink := channelSink{messages: make(chan jsonrpc.Message), broken: make(chan error, 1)}
		s, err := DialSSE(t.Context(), fakeEndpoint(fakeServer(func(*http.Request) (int, string, io.Reader) { return 200, eventStream, body })), sink)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		synctest.Wait()
		if read := int(body.Size()) - body.Len(); read > 3*len(message) {
			t.Errorf("%d bytes were read ahead", read)
		}
		for range count {
			<-sink.messages
		}
		if err := <-sink.broken; !errors.Is(err, errStreamClosed) {
			t.Error(err)
		}
		if err := s.Send(t.Context(), Message{Body: firstRequest()}); !errors.Is(err, ErrUnsent) {
			t.Errorf("a message after the end: %v", err)
		}
	})
}
