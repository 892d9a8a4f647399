package oauth

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"go.uber.org/goleak"
	"golang.org/x/oauth2"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is an MCP server and a strict authorization server, whose refresh tokens work once.
type world struct {
	*testing.T
	*httptest.Server
	dir string

	mu        sync.Mutex // guards the rest, and is held while a request is served
	resource  oauthex.ProtectedResourceMetadata
	metadata  oauthex.AuthServerMeta
	needs     string // the scope that the MCP server wants
	lifetime  int    // of a token, in seconds
	outage    bool
	onToken   func()
	asked     url.Values // at the sign-in page
	access    string
	refresh   string
	granted   string
	grants    []string // the types that succeeded
	basicAuth string
	revoked   string
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, dir: t.TempDir(), needs: "read", lifetime: 3600}
	w.Server = httptest.NewServer(w)
	t.Cleanup(w.Close)
	issuer := w.URL + "/as"
	w.resource = oauthex.ProtectedResourceMetadata{Resource: w.URL + "/mcp", AuthorizationServers: []string{issuer}}
	w.metadata = oauthex.AuthServerMeta{
		Issuer: issuer, AuthorizationEndpoint: issuer + "/authorize", TokenEndpoint: issuer + "/token",
		RegistrationEndpoint: issuer + "/register", RevocationEndpoint: issuer + "/revoke",
		CodeChallengeMethodsSupported: []string{"S256"}, AuthorizationResponseIssParameterSupported: true,
	}
	return w
}

func (w *world) with(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	out.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/mcp":
		w.serveMCP(out, r)
	case "/where":
		_ = json.NewEncoder(out).Encode(w.resource)
	case "/as/.well-known/openid-configuration":
		_ = json.NewEncoder(out).Encode(w.metadata)
	case "/as/register":
		_, _ = io.WriteString(out, `{"client_id": "registered"}`)
	case "/as/authorize":
		w.asked = r.URL.Query()
		back := url.Values{"code": {"code"}, "state": {w.asked.Get("state")}, "iss": {w.metadata.Issuer}}
		http.Redirect(out, r, w.asked.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	case "/as/token":
		w.serveToken(out, r)
	case "/as/revoke":
		w.revoked = r.FormValue("token")
	default:
		_, _ = io.WriteString(out, "<html>our front page</html>")
	}
}

func (w *world) serveMCP(out http.ResponseWriter, r *http.Request) {
	challenge := fmt.Sprintf(`Bearer resource_metadata="http://%s/where", scope=%q`, r.Host, w.needs)
	switch {
	case w.access == "" || r.Header.Get("Authorization") != "Bearer "+w.access:
		out.Header().Set("WWW-Authenticate", challenge)
		out.WriteHeader(http.StatusUnauthorized)
	case !slices.Contains(strings.Fields(w.granted), w.needs):
		out.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope"`)
		out.WriteHeader(http.StatusForbidden)
	default:
		_, _ = io.Copy(out, r.Body)
	}
}

func (w *world) serveToken(out http.ResponseWriter, r *http.Request) {
	valid := r.FormValue("resource") == w.resource.Resource
	id, secret, _ := r.BasicAuth()
	w.basicAuth = id + ":" + secret
	switch r.FormValue("grant_type") {
	case "authorization_code":
		w.granted = w.asked.Get("scope")
		valid = valid && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == w.asked.Get("code_challenge") &&
			r.FormValue("redirect_uri") == w.asked.Get("redirect_uri") && w.asked.Get("resource") == w.resource.Resource
	case "refresh_token":
		valid = valid && r.FormValue("refresh_token") == w.refresh
	default:
		w.granted = r.FormValue("scope")
	}
	if w.onToken != nil {
		w.onToken()
	}
	switch {
	case w.outage:
		http.Error(out, "down: "+r.Form.Encode(), http.StatusServiceUnavailable)
	case !valid:
		out.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(out, `{"error": "invalid_grant"}`)
	default:
		w.access, w.refresh, w.grants = rand.Text(), rand.Text(), append(w.grants, r.FormValue("grant_type"))
		_, _ = fmt.Fprintf(out, `{"access_token": %q, "refresh_token": %q, "token_type": "bearer", "expires_in": %d}`, w.access, w.refresh, w.lifetime)
	}
}

// client returns a Client that shares nothing but the folder with any other, as in another process.
func (w *world) client(config Config) *Client {
	config.Dir, config.ServerURL, config.HTTP = w.dir, cmp.Or(config.ServerURL, w.URL+"/mcp"), w.Client()
	return New(config)
}

func (w *world) signedIn(config Config) *Client {
	w.Helper()
	c := w.client(config)
	if err := c.Login(w.Context(), w.browse); err != nil {
		w.Fatal(err)
	}
	return c
}

func (w *world) browse(page string) error {
	resp, err := w.Client().Get(page)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (w *world) call(c *Client) error {
	resp, err := (&http.Client{Transport: c.Transport(w.Client().Transport)}).Post(c.config.ServerURL, "text/plain", strings.NewReader("echo"))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); string(body) != "echo" {
		return fmt.Errorf("the server answered %d %q", resp.StatusCode, body)
	}
	return nil
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Error(err)
	}
}

func (w *world) fails(err error, want string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.Errorf("got %v, want an error with %q", err, want)
	}
}

// saw checks something of the servers' state.
func (w *world) saw(got *string, want string) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if *got != want {
		w.Errorf("the server has %q, want %q", *got, want)
	}
}

func (w *world) sawGrants(want ...string) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.grants, want) {
		w.Errorf("granted %v, want %v", w.grants, want)
	}
}
