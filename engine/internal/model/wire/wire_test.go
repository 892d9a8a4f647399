package wire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"bulkhead/engine/internal/model"
	"bulkhead/fixtures/strictjson"
	"bulkhead/internal/budget"
	"bulkhead/internal/wellformed"
)

func collect(r io.Reader) (events []string, err error) {
	err = readEvents(context.Background(), budget.ForBodies(), r, func(data []byte) error {
		events = append(events, string(data))
		return nil
	})
	return events, err
}

func streams() map[string][]string {
	return map[string][]string{
		"\xef\xbb\xbfdata: {}\n\n":                     {"{}"},
		"event: x\ndata: {\"a\":\ndata: 1}\n\n":        {"{\"a\":\n1}"},
		"data: {}\ndata: [DONE]":                       {"{}", "[DONE]"},
		"data: {}\n\ndata: {\"cut":                     {"{}"},
		"data: {}\n\n{\n  \"error\": {\n  }\n}\n":      {"{}", "{\n  \"error\": {\n  }\n}"},
		"error: {\"code\":500}\n\nerror: out of RAM\n": {`{"error": {"code":500}}`, `{"error":" out of RAM"}`},
	}
}

func TestReadEvents(t *testing.T) {
	for stream, want := range streams() {
		if got, err := collect(strings.NewReader(stream)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", stream, got, err)
		}
	}
}

// endless repeats a line.
type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestEndlessStreamIsEnded(t *testing.T) {
	for _, start := range []string{": ", "data: ", "junk"} {
		if _, err := collect(endless(start + strings.Repeat("x", 4000) + "\n")); !errors.Is(err, errTooLarge) {
			t.Errorf("%q: %v", start, err)
		}
	}
}

// How the bytes arrive makes no difference to the events.
func FuzzReadEvents(f *testing.F) {
	for stream := range streams() {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		whole, err := collect(strings.NewReader(stream))
		dripped, drippedErr := collect(iotest.OneByteReader(strings.NewReader(stream)))
		if !slices.Equal(whole, dripped) || (err == nil) != (drippedErr == nil) {
			t.Errorf("whole %q, %v; byte by byte %q, %v", whole, err, dripped, drippedErr)
		}
	})
}

type faultTest struct {
	status int
	body   string
	want   cause
}

func faults() []faultTest {
	return []faultTest{
		{400, `{"error":{"code":400,"message":"the request exceeds the available context size","type":"exceed_context_size_error"}}`, overflow},
		{400, `{"object":"error","message":"This model's maximum context length is 4096 tokens."}`, overflow},
		{400, `{"error":"Trying to keep the first 9000 tokens. The model is loaded with context length of only 4096 tokens"}`, overflow},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"prompt is too long\"}}"}}}`, overflow},
		{413, `{"error":{"message":"Request too large for model on tokens per minute (TPM)","code":"rate_limit_exceeded"}}`, overflow},
		{429, `{"error":{"message":"Too many tokens for this context window, slow down"}}`, rateLimit},
		{402, `{"error":{"message":"Insufficient Balance"}}`, spentQuota},
		{400, `{"code":"Client specified an invalid argument","error":"Incorrect API key provided"}`, badKey},
		{404, `{"error":{"message":"model \"q\" not found, try pulling it first","type":"api_error"}}`, unknownModel},
		{404, `{"error":{"message":"No endpoints found that support image input"}}`, refusedContent},
		{400, `{"error":{"message":"q does not support tools"}}`, unsupported},
		{500, `{"error":{"message":"tools param requires --jinja flag"}}`, unsupported},
		{503, `[{"error":{"code":503,"status":"UNAVAILABLE"}}]`, overload},
		{422, `{"detail":[{"msg":"Extra inputs are not permitted"}]}`, refusedContent},
		{413, `<html><title>413 Request Entity Too Large</title>`, refusedContent},
		{0, `{"type":"error","error":{"type":"invalid_request_error","message":"no"}}`, refusedContent},
		{0, `{"error":"the runner died"}`, serverError},
	}
}

func TestCauses(t *testing.T) {
	for _, test := range faults() {
		f := ParseFault([]byte(test.body))
		f.Status = test.status
		if f.cause() != test.want {
			t.Errorf("%d %s: cause %d, want %d", test.status, test.body, f.cause(), test.want)
		}
	}
	if f := ParseFault([]byte(`{"error":{"code":429,"details":[{"retryDelay":"7s"}]}}`)); f.retryAfter != 7*time.Second || f.kind() != model.Transient {
		t.Errorf("got %+v", f)
	}
}

// Whatever a server says, the user gets one short line without the key.
func FuzzExplain(f *testing.F) {
	const key = "sk-0123456789"
	for _, test := range faults() {
		f.Add(strings.Replace(test.body, " ", key, 1))
	}
	target := &Target{Provider: "p", APIKey: key}
	f.Fuzz(func(t *testing.T, body string) {
		e := target.Explain(ParseFault([]byte(body)))
		if m := e.Message; strings.Contains(m, key) || strings.ContainsAny(m, "\n\x1b") || len(m) > 2*MaxQuote || !utf8.ValidString(m) || e.RetryAfter < 0 {
			t.Errorf("got %+v", e)
		}
	})
}

// Arguments are an object that can be encoded, and what is not one is kept.
func FuzzArguments(f *testing.F) {
	for _, text := range []string{``, `null`, `{"a": 1}`, `"{}"`, `[1]`, `{"a`, "{\"\xff\":1}", `{"a":"\ud83e"}`, `"{\"a\":\"\\ud83e\"}"`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		args, bad := arguments(text)
		if !isObject(args) || strictjson.Check(args) != nil || bad != "" && (bad != wellformed.Text(text) || string(args) != "{}") {
			t.Errorf("got %s and %q", args, bad)
		}
	})
}

// counter is a dialect that counts the parts it is given to encode.
type counter struct {
	Dialect
	parts int
}

func (c *counter) Turn(_ model.Role, parts []model.Part) []byte {
	c.parts += len(parts)
	return json.RawMessage("{}")
}

func TestStepEncodesOnlyWhatIsNew(t *testing.T) {
	dialect := &counter{}
	h := history{info: &model.Info{}, dialect: dialect, rules: Rules{MaxBytes: 1 << 20}}
	messages := []*model.Message{{Role: model.User, Parts: []model.Part{model.Text("a")}}}
	for range 50 {
		h.update(messages, false)
		if dialect.parts != len(messages) {
			t.Fatalf("%d parts encoded for %d messages", dialect.parts, len(messages))
		}
		for _, role := range []model.Role{model.Assistant, model.User} {
			messages = append(messages, &model.Message{Role: role, Parts: []model.Part{model.Text("b")}})
		}
	}
}

func TestOnlyALargeEventWaitsForTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bodies, start := budget.New(2*budget.SmallBody, budget.SmallBody), time.Now()
		release, _ := bodies.Take(t.Context(), 2*budget.SmallBody)
		time.AfterFunc(time.Second, release)
		var stream string
		for _, size := range []int{10, 2 * lineBuffer, 2 * budget.SmallBody, 2 * budget.SmallBody} {
			stream += "data: {" + strings.Repeat(" ", size) + "}\r\n\r\n"
		}
		var got []time.Duration
		err := readEvents(t.Context(), bodies, strings.NewReader(stream), func([]byte) error {
			got = append(got, time.Since(start))
			return nil
		})
		if err != nil || !slices.Equal(got, []time.Duration{0, 0, time.Second, time.Second}) {
			t.Errorf("the events came after %v, with %v", got, err)
		}
	})
}

func TestAStalledStreamHoldsNoShare(t *testing.T) {
	large := "data: {" + strings.Repeat(" ", 2*budget.SmallBody)
	for sent, want := range map[string]int{large: 0, large + "\n": 0, large + "}\n": 1, large + "}\n\n": 1} {
		synctest.Test(t, func(t *testing.T) {
			bodies, start := budget.New(2*budget.SmallBody, budget.SmallBody), time.Now()
			stream, provider := io.Pipe()
			defer provider.Close()
			events := make(chan []byte, 1)
			go func() {
				_ = readEvents(t.Context(), bodies, stream, func(data []byte) error {
					events <- data
					return nil
				})
			}()
			_, _ = io.WriteString(provider, sent)
			synctest.Wait()
			release, _ := bodies.Take(t.Context(), 2*budget.SmallBody)
			release()
			if waited := time.Since(start); waited > 0 || len(events) != want {
				t.Errorf("after %q, another body waited %v, and %d events were handled", sent[len(large):], waited, len(events))
			}
		})
	}
}
