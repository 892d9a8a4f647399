package httpapi

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"bulkhead/internal/budget"
)

func TestEveryRouteNeedsTheToken(t *testing.T) {
	h := newHost(t, setup{})
	for _, route := range append((&api{}).routes(), route{pattern: "GET /nothing"}) {
		for _, header := range []string{"", "Bearer", "Bearer wrong", "Bearer " + testToken + "x", "Basic " + testToken, testToken} {
			h.refused(codeUnauthorized, route.pattern, "", "Authorization", header)
		}
	}
	h.want(200, "GET /api/session", "", "Authorization", "bearer  "+testToken)
	if err := Serve(t.Context(), h.engine, must(net.Listen("tcp", "127.0.0.1:0")), Options{}); err == nil {
		t.Error("Serve took an empty token")
	}
}

func TestHostAndOrigin(t *testing.T) {
	h := newHost(t, setup{Options: Options{Hosts: []string{"Agent.example"}, Origins: []string{"https://app.example/"}}})
	for _, name := range []string{"localhost", "LOCALHOST:1", "127.0.0.1", "[::1]:80", "[::1]", "agent.example.:443"} {
		h.want(200, "GET /api/session", "", "Host", name)
	}
	for _, name := range []string{"other.example", "localhost.other.example", "127.0.0.1.other.example:80", "192.0.2.1"} {
		h.refused(codeHost, "GET /api/session", "", "Host", name)
	}
	for _, origin := range []string{"null", "https://other.example", "http://app.example", "https://app.example.other.example", "http://localhost:1"} {
		h.refused(codeOrigin, "GET /api/session", "", "Origin", origin)
		h.refused(codeOrigin, "OPTIONS /api/session", "", "Origin", origin)
	}
	h.want(200, "GET /api/session", "", "Origin", h.url)

	page := []string{"Origin", "https://app.example", "Authorization", ""}
	header := h.want(204, "OPTIONS /api/session", "", page...).header
	if header.Get("Access-Control-Allow-Origin") != "https://app.example" || !strings.Contains(header.Get("Access-Control-Allow-Headers"), "Authorization") {
		t.Errorf("the preflight gave %v", header)
	}
	h.refused(codeUnauthorized, "GET /api/session", "", page...)
}

func TestUnknownRoutes(t *testing.T) {
	h := newHost(t, setup{})
	h.refused(codeNoRoute, "GET /api/sessions", "")
	h.refused(codeMethod, "PUT /api/session", "")
	if got := h.send("PUT /api/session", "").header.Get("Allow"); got != "GET, POST" {
		t.Errorf("Allow = %q", got)
	}
}

func TestBadBodies(t *testing.T) {
	h := newHost(t, setup{})
	cwd := `"cwd":` + toJSON(h.dir)
	for body, want := range map[string]string{
		``:                                "cwd must be an absolute path",
		`{"cwd":"here"}`:                  "cwd must be an absolute path",
		`{"cwd":`:                         "not valid JSON",
		`[]`:                              "the body has a JSON array where it needs a JSON object",
		`{` + cwd + `} {}`:                "goes on",
		`{` + cwd + `,"permits":[]}`:      `unknown field "permits"`,
		`{` + cwd + `,"tools":{"a":"b"}}`: `"tools" has a JSON string where it needs a JSON boolean`,
		`{` + cwd + `,"mode":"yolo"}`:     "yolo",
		`{` + cwd + `,"permissions":[{"action":"bash","effect":"never"}]}`: "never",
		strings.Repeat("[", 100_000):                                       "not valid JSON",
	} {
		if got := h.refused(codeInvalid, "POST /api/session", body).Message; !strings.Contains(got, want) {
			t.Errorf("%.80s gave %q, want %q", body, got, want)
		}
	}
	if got := as[sessionList](h.want(200, "GET /api/session", "")).Sessions; len(got) != 0 {
		t.Errorf("refused requests made sessions: %+v", got)
	}
	h.want(201, "POST /api/session", "\ufeff{\r\n"+cwd+"\r\n}\r\n")
}

func TestBodyLimits(t *testing.T) {
	h := newHost(t, setup{})
	s := h.create()
	for line, limit := range map[string]int{"PATCH " + s: maxBody, "POST " + s + "/mcp/call-tool": maxContentBody} {
		full := strings.Repeat(" ", limit)
		if a := h.send(line, full); a.status == http.StatusRequestEntityTooLarge {
			t.Errorf("%s refused a body of its limit", line)
		}
		h.refused(codeTooLarge, line, full+" ")
		// With no length given, it is found out by reading.
		response := h.begin(t.Context(), line, io.MultiReader(strings.NewReader(full+" ")))
		_ = response.Body.Close()
		if response.StatusCode != http.StatusRequestEntityTooLarge {
			t.Errorf("%s answered a chunked body past its limit with %s", line, response.Status)
		}
	}
	response := h.begin(t.Context(), "GET /api/session", nil, "X-Large", strings.Repeat("x", 2*maxHeaderSize))
	_ = response.Body.Close()
	if response.StatusCode != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("large headers gave %s", response.Status)
	}
}

func TestStalledUploadsHoldUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, setup{inMemory: true})
		const line = "POST /experimental/mcp/call-tool"
		for range 3 {
			conn := must(h.client.Transport.(*http.Transport).DialContext(t.Context(), "", ""))
			defer conn.Close()
			must(fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
				line, testToken, maxContentBody, strings.Repeat(" ", 2*budget.SmallBody)))
		}
		start := time.Now()
		h.refused(codeInvalid, line, strings.Repeat(" ", 2*budget.SmallBody))
		if waited := time.Since(start); waited > 0 {
			t.Errorf("a large body waited %v", waited)
		}
	})
}

func TestLargeBodiesTakeTurnsAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bodies, start := budget.ForBodies(), time.Now()
		read := func(body string) (release func(), err error) {
			r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))
			return readJSON(r, bodies, maxContentBody, &none{})
		}
		largest := strings.Repeat(" ", maxContentBody)
		if _, err := read("x" + largest[1:]); err == nil {
			t.Fatal("a body that is not JSON was taken")
		}
		time.AfterFunc(time.Second, must(read(largest)))
		must(read(largest[:maxBody]))()
		if waited := time.Since(start); waited > 0 {
			t.Errorf("a small body, or the one after a refused one, waited %v", waited)
		}
		must(read(largest[:maxBody+1]))()
		if waited := time.Since(start); waited != time.Second {
			t.Errorf("a large body waited %v, want the second that the one before it took", waited)
		}
	})
}

func TestSlowRequestsAreDropped(t *testing.T) {
	const head = "POST /api/session HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + testToken + "\r\nContent-Length: 2\r\n"
	for sent, want := range map[string]time.Duration{head: headerTimeout, head + "\r\n{": readTimeout, head + "\r\n{}": keepAliveTimeout} {
		synctest.Test(t, func(t *testing.T) {
			h := newHost(t, setup{inMemory: true})
			conn := must(h.client.Transport.(*http.Transport).DialContext(t.Context(), "", ""))
			defer conn.Close()
			start := time.Now()
			must(io.WriteString(conn, sent))
			must(io.ReadAll(conn))
			if got := time.Since(start).Round(5 * time.Second); got != want {
				t.Errorf("after %q the connection lasted %s, want %s", sent[len(head):], got, want)
			}
		})
	}
}

// Whatever decode takes, it takes again in the same way once written out; and whatever it refuses is the client's fault.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"", "null", `{"cwd":"/a","tools":{}}`, `{"permissions":[{"action":"*","effect":"deny"}]}`, "\xff\xfe{\x00}\x00", `{"model":1}`, "{}]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second createBody
		if err := decode(data, &first); err != nil {
			if p, ok := errors.AsType[*problem](err); !ok || p.Code != codeInvalid {
				t.Fatalf("the error %v is not invalid_request", err)
			}
			return
		}
		if err := decode([]byte(toJSON(first)), &second); err != nil || !reflect.DeepEqual(first.ConfigPatch, second.ConfigPatch) || first.Cwd != second.Cwd {
			t.Fatalf("%+v came back as %+v: %v", first, second, err)
		}
	})
}
