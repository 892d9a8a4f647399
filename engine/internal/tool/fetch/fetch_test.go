package fetch

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"go.uber.org/goleak"

	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/tooltest"
	"bulkhead/internal/budget"
	"bulkhead/internal/rule"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newBench(t *testing.T) *tooltest.Bench {
	b := tooltest.New(t)
	b.Tools = []*tool.Tool{New(b.Workspace, budget.ForBodies(), NewTransport(nil))}
	return b
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serveContent(t *testing.T, kind, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		_, _ = io.WriteString(w, body)
	})
}

func at(address string) tooltest.Args { return tooltest.Args{"url": address} }

func TestPageAsMarkdown(t *testing.T) {
	address := serveContent(t, "text/html", `<title>Guide</title><script>alert(1)</script><header>Shop</header><main><nav>Menu</nav>
<h2>Use</h2><p>See <a href="../api?a=1">the <b>API</b></a> &amp; if a &lt; b, <code>snake_case</code>.<img src="data:image/png;base64,AAAA"><p hidden>Hidden
<ul><li>one<li>two</ul><pre><code class="language-go">if a &lt; b {
	c()
}</code></pre><table><tr><th>k<th>v<tr><td>1<td>2</table></main>`)
	want := "# Guide\n\n## Use\n\nSee [the **API**](" + address + "/api?a=1) & if a < b, `snake_case`.\n\n- one\n- two\n\n" +
		"```go\nif a < b {\n\tc()\n}\n```\n\n| k | v |\n|---|---|\n| 1 | 2 |"
	if got := newBench(t).Text("fetch", at(address+"/docs/use#top")); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestContent(t *testing.T) {
	b := newBench(t)
	for _, e := range []struct{ kind, body, want string }{
		{"application/json", `{"a":"<b>é"}`, `{"a":"<b>é"}`},
		{"text/plain", strings.Repeat(" x", 1000) + "é", "xé"},
		{"text/plain; charset=iso-8859-1", "caf\xe9", "café"},
		{"text/plain", "\xff\xfea\x00b\x00", "ab"},
		{"text/html", `<meta charset="shift_jis"><p>` + "\x93\xfa\x96\x7b", "日本"},
		{"text/html", "<script>render()</script>", "There is no text"},
		{"application/zip", "PK\x03\x04\x00", "Binary data (application/zip"},
	} {
		b.Says("fetch", at(serveContent(t, e.kind, e.body)), e.want)
	}
	result, err := b.Run("fetch", at(serveContent(t, "application/octet-stream", "%PDF-1.7")))
	if err != nil || result.Content[0].MIME != "application/pdf" {
		t.Errorf("got %+v, %v", result, err)
	}
	b.Fails("fetch", at(serve(t, http.NotFound)), "404 Not Found\n404 page not found")
}

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"": "required", "file:///a": "must start with", "http://": "must start with", "http://a b": "not valid",
		"https://good.example@bad.example": "user name", "http://a.example/" + strings.Repeat("x", maxURL): "longer than",
		"a.example/b?c d#e": "https://a.example/b?c%20d", "http://ａ.example:8/": "http://a.example:8/",
	} {
		u, err := parse(address)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && u.String() != want {
			t.Errorf("%.40q: got %v, %v; want %q", address, u, err, want)
		}
	}
}

func TestRedirects(t *testing.T) {
	var visits atomic.Int32
	other := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		_, _ = io.WriteString(w, "elsewhere")
	})
	first := serve(t, func(w http.ResponseWriter, r *http.Request) {
		targets := map[string]string{"/same": "/end", "/other": other, "/loop": "/loop", "/file": "file:///a", "/sly": "/private"}
		if target, ok := targets[r.URL.Path]; ok {
			http.Redirect(w, r, target, http.StatusFound)
		}
	})
	b := newBench(t)
	b.SetRules(rule.Rule{Action: "fetch", Resource: first + "/private", Effect: rule.Deny})
	b.Refuse = true
	b.Says("fetch", at(first+"/same"), "[Redirected to "+first+"/end]")
	b.Fails("fetch", at(first+"/loop"), "more than 10 times")
	b.Fails("fetch", at(first+"/file"), "cannot be followed")
	b.Fails("fetch", at(first+"/sly"), "denies")
	b.Fails("fetch", at(first+"/other"), "not permitted")
	if visits.Load() != 0 || len(b.Asked) != 1 || !strings.Contains(b.Asked[0], other) {
		t.Errorf("%d visits after asking %q", visits.Load(), b.Asked)
	}
	b.Refuse = false
	b.Says("fetch", at(first+"/other"), "elsewhere")
}

func TestFetchLimits(t *testing.T) {
	b := newBench(t)
	b.Says("fetch", at(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		z := gzip.NewWriter(w)
		_, _ = io.WriteString(z, strings.Repeat("日本", maxBody/5))
		_ = z.Close()
	})), "\n[Only the first 5 MiB were read.]")
	for _, filling := range []string{
		strings.Repeat("<blockquote>", maxDepth), strings.Repeat("<ul><li>", 2000), strings.Repeat("<br>", maxElements),
		strings.Repeat("<ul><li>", 32) + strings.Repeat("x", maxIndented/32), strings.Repeat("</i>", maxTags),
	} {
		b.Says("fetch", at(serveContent(t, "text/html", "<b>plain</b> text<script>no</script>"+filling)), "plain text")
	}
	based := serveContent(t, "text/html", `<base href="/`+strings.Repeat("x", maxBase)+`/"><a href=b>a</a>`)
	b.Says("fetch", at(based), "[a]("+based+"/b)")
	if got := b.Text("fetch", at(serveContent(t, "text/html", "<table><tr><td colspan=99999 rowspan=99999>x</table>"))); len(got) > 100 {
		t.Errorf("one cell became %d bytes", len(got))
	}
}

func TestOnlyALargePageWaitsForTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bodies := budget.ForBodies()
		release, _ := bodies.Take(t.Context(), math.MaxInt64)
		defer release()
		for size, want := range map[int]error{budget.SmallBody / pageWeight: nil, budget.SmallBody/pageWeight + 1: context.DeadlineExceeded} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			a := &response{code: http.StatusOK}
			_, _ = a.received.Write([]byte(strings.Repeat("x", size)))
			_, err := a.load(ctx, tooltest.New(t).Workspace, bodies, false)
			cancel()
			if !errors.Is(err, want) || a.received.Len() > 0 {
				t.Errorf("%d bytes gave %v, and %d are still held", size, err, a.received.Len())
			}
		}
	})
}

func TestSilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := tooltest.New(t)
		b.Tools = []*tool.Tool{New(b.Workspace, budget.ForBodies(), &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, server) }()
			return client, nil
		}})}
		b.Fails("fetch", at("http://silent.example"), "within 30s")
	})
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b := newBench(t)
	call, err := b.Prepare("fetch", at(serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})))
	b.Must(err)
	if _, err := call.Run(ctx, b); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add(`<base href="/a/"><main><table><tr><td rowspan=2><a href=b>c</a></table><pre>d`)
	f.Fuzz(func(t *testing.T, page string) {
		page = "<script>SCRIPT()</script>" + strings.ToValidUTF8(strings.ToLower(page), "")
		got, err := markdown(t.Context(), page, &url.URL{Scheme: "https", Host: "a.example"})
		if err != nil || !utf8.ValidString(got) || strings.Contains(got, "SCRIPT()") {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestSecretsAreMaskedBeforeAnyCut(t *testing.T) {
	const secret = "KEY_*0123456789*_abcdef"
	b := newBench(t)
	b.Secrets = func() []string { return []string{secret} }
	failing := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, strings.Repeat("x", maxErrorText-15)+secret, http.StatusForbidden)
	})
	b.Fails("fetch", at(failing), "x[hidden]")
	b.Says("fetch", at(serveContent(t, "text/plain", strings.Repeat("x", maxBody-15)+secret)), "x\n[Only the first")
	if got := b.Text("fetch", at(serveContent(t, "text/html", "<p>It is "+secret))); strings.Contains(got, "0123") {
		t.Errorf("the page reads %q", got)
	}
}
