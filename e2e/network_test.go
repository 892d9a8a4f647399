package e2e

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/identity"
)

// company serves an MCP server at /mcp, one that wants a login at /guarded, and a page at /handbook.
func company() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/mcp", identity.Handler(identity.Options{}))
	mux.HandleFunc("/guarded", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	mux.HandleFunc("/handbook", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the handbook") })
	return mux
}

func companyServer(base string) editor.Server {
	return editor.HTTP("ctx", base+"/mcp", "Authorization", "Bearer company")
}

func TestAPrivateAuthorityServesMCPAndFetch(t *testing.T) {
	w := newWorld(t)
	server := httptest.NewTLSServer(company())
	t.Cleanup(server.Close)
	w.Configure(JSON{"permissions": rules("allow", "*", "*")})
	fetch := call("fetch", JSON{"url": server.URL + "/handbook"})

	s := w.Open(w.Launch(editor.Plain()), companyServer(server.URL))
	has(t, w.Turn(s, fetch).Result(0).Text, "NODE_EXTRA_CA_CERTS")
	has(t, w.Command(s, "/mcp"), "failed", "NODE_EXTRA_CA_CERTS")

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	w.Env = append(w.Env, "NODE_EXTRA_CA_CERTS="+w.Write("authority.pem", string(authority)))
	ed := w.Launch(editor.Plain())
	s = w.Open(ed, companyServer(server.URL))
	has(t, w.Turn(s, fetch).Result(0).Text, "the handbook")
	has(t, w.WhoAmI(s, "ctx"), "company")
	w.Must(s.Close())
}

func TestAllProxyServesMCPOAuthAndFetch(t *testing.T) {
	w := newWorld(t)
	var askedForOAuth atomic.Bool
	site := company()
	proxy := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		if !r.URL.IsAbs() {
			http.Error(response, "this request went around the proxy", http.StatusForbidden)
			return
		}
		if strings.Contains(r.URL.Path, "oauth-authorization-server") {
			askedForOAuth.Store(true)
		}
		// The MCP server refuses a Host that is not loopback's.
		r.Host = "localhost"
		site.ServeHTTP(response, r)
	}))
	t.Cleanup(proxy.Close)
	// Loopback addresses are never proxied. This one is, and without a proxy it still leads to the test's own listener.
	base := strings.Replace(proxy.URL, "127.0.0.1", "0.0.0.0", 1)
	w.Env = append(w.Env, "all_proxy="+proxy.URL)
	w.Configure(JSON{"permissions": rules("allow", "*", "*"), "mcp": JSON{"servers": JSON{"guarded": JSON{"url": base + "/guarded"}}}})

	s := w.Open(w.Launch(editor.Plain()), companyServer(base))
	has(t, w.Turn(s, call("fetch", JSON{"url": base + "/handbook"})).Result(0).Text, "the handbook")
	has(t, w.WhoAmI(s, "ctx"), "company")
	w.Command(s, "/mcp login guarded")
	equal(t, "OAuth went through the proxy", askedForOAuth.Load(), true)
	w.Must(s.Close())
}
