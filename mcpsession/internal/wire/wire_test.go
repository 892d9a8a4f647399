package wire

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"bulkhead/internal/budget"
)

type collector struct {
	messages []string
	dropped  []error
}

func (c *collector) Receive(data []byte) bool {
	valid := json.Valid(data)
	if valid {
		c.messages = append(c.messages, strings.TrimSpace(string(data)))
	}
	return valid
}
func (*collector) Text([]byte)         {}
func (c *collector) Dropped(err error) { c.dropped = append(c.dropped, err) }

// ended makes the pacer's waits return at once.
func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// Whatever comes before it and however it is cut up, a message arrives whole.
func FuzzLines(f *testing.F) {
	f.Add("banner {\r\n\xff", "text", uint16(0))
	f.Add(strings.Repeat("{", 2*readBuffer), "", uint16(readBuffer-9))
	f.Fuzz(func(t *testing.T, noise, text string, padding uint16) {
		message, _ := json.Marshal(struct{ T string }{text + strings.Repeat("x", int(padding))})
		var got collector
		stream := noise + "\n\ufeff" + string(message) + "\r\n" + string(message)
		newLines(ended(), iotest.HalfReader(strings.NewReader(stream))).readMessages(&got)
		if n := len(got.messages); n < 2 || got.messages[n-1] != string(message) || got.messages[n-2] != string(message) {
			t.Fatalf("got %q", got.messages)
		}
	})
}

func FuzzEvents(f *testing.F) {
	f.Add(": comment\nretry: 99999999999", "two\nlines", true)
	f.Add("event: other\ndata", strings.Repeat("x", readBuffer-7), false)
	f.Fuzz(func(t *testing.T, noise, data string, crlf bool) {
		data = strings.TrimSpace(strings.ReplaceAll(data, "\r", ""))
		if data == "" {
			return
		}
		event := "id:7\ndata: " + strings.ReplaceAll(data, "\n", "\ndata: ") + "\n\nid: 8\ndata: torn"
		if crlf {
			event = strings.ReplaceAll(event, "\n", "\r\n")
		}
		var at cursor
		var last string
		events := newEventReader(ended(), iotest.HalfReader(strings.NewReader(noise+"\n\n"+event)), budget.ForBodies(), &at)
		next, err := events.next()
		for err == nil {
			last = next.name + string(next.data)
			next.release()
			next, err = events.next()
		}
		if !errors.Is(err, io.EOF) || last != data || at.lastID != "7" || at.retry < 0 || at.retry > maxRetry {
			t.Fatalf("got %q at %+v, %v", last, at, err)
		}
	})
}

func TestMessageLimit(t *testing.T) {
	var got collector
	sized := func(n int) string { return "{" + strings.Repeat(" ", n-2) + "}\n" }
	newLines(ended(), strings.NewReader(sized(MaxMessage)+sized(MaxMessage+1)+"{}\n")).readMessages(&got)
	if len(got.messages) != 2 || len(got.messages[0]) != MaxMessage || len(got.dropped) != 1 {
		t.Errorf("%d messages, and dropped %v", len(got.messages), got.dropped)
	}
	event := strings.Repeat("data: "+strings.Repeat("x", 1<<20)+"\n", MaxMessage>>20)
	if _, err := newEventReader(ended(), strings.NewReader(event), budget.ForBodies(), new(cursor)).next(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("an event of many lines gave %v", err)
	}
}

func TestFloodIsReadAtALimitedPace(t *testing.T) {
	for _, flood := range []string{strings.Repeat("{}\n", 3*paceLines), strings.Repeat(strings.Repeat("x", 1023)+"\n", 3*paceText>>10)} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			newLines(t.Context(), strings.NewReader(flood)).readMessages(new(collector))
			if got := time.Since(began); got != 2*paceWindow { // the first window is free
				t.Errorf("it took %v", got)
			}
		})
	}
}

func TestMirrors(t *testing.T) {
	const mark = `{"type":"string","x-mcp-header":"A"}`
	for _, schema := range []string{
		mark,
		`{"properties":{"a":{"items":` + mark + `}}}`,
		`{"anyOf":[{"properties":{"a":` + mark + `}}]}`,
		`{"properties":{"a":` + mark + `,"b":{"type":"string","x-mcp-header":"a"}}}`,
		`{"properties":{"a":{"type":"string","x-mcp-header":"A B"}}}`,
		strings.Repeat(`{"properties":{"a":`, maxSchemaDepth+1) + mark + strings.Repeat("}}", maxSchemaDepth+1),
	} {
		if _, err := Mirrors([]byte(schema)); err == nil {
			t.Errorf("%s was accepted", schema)
		}
	}
	mirrors, err := Mirrors([]byte(`{"properties":{"x-mcp-header":{},"a":` + mark + `,"o":{"properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}}`))
	header := MirrorHeaders(mirrors, []byte(`{"a":null,"o":{"n":-7}}`))
	if err != nil || header["Mcp-Param-A"] != nil || !slices.Equal(header["Mcp-Param-N"], []string{"-7"}) {
		t.Errorf("got %v, %v", header, err)
	}
}

func FuzzHeaderValue(f *testing.F) {
	f.Add("line\r\nOther: x")
	f.Add("=?base64?literal?=")
	f.Fuzz(func(t *testing.T, text string) {
		value := headerValue(text)
		if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Fatalf("%q is not safe", value)
		}
		if inner, ok := strings.CutPrefix(value, "=?base64?"); ok && strings.HasSuffix(inner, "?=") {
			decoded, _ := base64.StdEncoding.DecodeString(strings.TrimSuffix(inner, "?="))
			value = string(decoded)
		}
		if value != text {
			t.Fatalf("%q came back as %q", text, value)
		}
	})
}

func TestUnreachableHostIsNamed(t *testing.T) {
	refused := &net.OpError{Op: "dial", Err: errors.New("refused")}
	for cause, want := range map[error]string{
		refused: "cannot connect to server.test: refused",
		fmt.Errorf("cannot renew at login.test: %w", refused): "cannot renew at login.test: dial: refused",
	} {
		if err := explain(cause, "server.test"); err.Error() != want || !errors.Is(err, ErrUnsent) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// answering is a server that gives every request one answer.
type answering struct{ kind, body string }

func (a answering) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {a.kind}}, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

func TestLargeAnswersWaitUntilTheCallerBeforeIsDone(t *testing.T) {
	for kind, format := range map[string]string{"application/json": "%s", eventStream: "id: 1\r\ndata: %s\r\n\r\n"} {
		synctest.Test(t, func(t *testing.T) {
			bodies, start := budget.New(2*budget.SmallBody, budget.SmallBody), time.Now()
			call := func(ctx context.Context, size int) time.Duration {
				result := `"` + strings.Repeat("x", size) + `"`
				endpoint := fakeEndpoint(answering{kind, fmt.Sprintf(format, response(result))})
				endpoint.Bodies = bodies
				if got, err := callOnce(ctx, endpoint); err != nil || got != result {
					t.Fatalf("%s: %d bytes, %v", kind, len(got), err)
				}
				return time.Since(start)
			}
			held, done := budget.Hold(t.Context())
			call(held, 2*budget.SmallBody)
			time.AfterFunc(time.Second, done)
			small, large := call(t.Context(), 10), call(t.Context(), 2*budget.SmallBody)
			if small != 0 || large != time.Second {
				t.Errorf("%s: a small answer came after %v and a large one after %v", kind, small, large)
			}
		})
	}
}
