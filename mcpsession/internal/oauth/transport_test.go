package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneRefreshServesEveryProcess(t *testing.T) {
	w := newWorld(t)
	w.signedIn(Config{})
	w.with(func() { w.access = "" })
	var wg sync.WaitGroup
	for range 4 {
		c := w.client(Config{})
		wg.Go(func() { w.ok(w.call(c)) })
		wg.Go(func() { w.ok(w.call(c)) })
	}
	wg.Wait()
	w.sawGrants("authorization_code", "refresh_token")
}

func TestTokenIsRenewedBeforeItExpires(t *testing.T) {
	w := newWorld(t)
	w.with(func() { w.lifetime = 29 })
	c := w.signedIn(Config{})
	w.with(func() { w.lifetime, w.outage = 3600, true })
	w.ok(w.call(c)) // the old token still serves
	w.with(func() { w.outage = false })
	w.ok(errors.Join(w.call(c), w.call(c)))
	w.sawGrants("authorization_code", "refresh_token")
}

func TestOutageKeepsTheSignInAndRefusalEndsIt(t *testing.T) {
	w := newWorld(t)
	c := w.signedIn(Config{})
	w.with(func() { w.access, w.outage = "", true })
	if err := w.call(c); errors.Is(err, ErrNeedsLogin) || !strings.HasSuffix(fmt.Sprint(err), "503 Service Unavailable") {
		t.Errorf("during an outage: %v", err)
	}
	w.with(func() { w.outage = false })
	w.ok(w.call(c))

	w.with(func() { w.access, w.refresh = "", "" })
	if err := w.call(c); !errors.Is(err, ErrNeedsLogin) {
		t.Errorf("after a refusal: %v", err)
	}
	if g, _ := c.load(); g.RefreshToken != "" {
		t.Error("a dead token is kept")
	}
}

func TestCancelLosesNoRefreshToken(t *testing.T) {
	w := newWorld(t)
	c := w.signedIn(Config{})
	ctx, cancel := context.WithCancel(t.Context())
	w.with(func() { w.onToken = cancel })
	g, _ := c.load()
	_, _ = c.renew(ctx, g)
	g, _ = c.load()
	w.saw(&w.refresh, g.RefreshToken)
	w.sawGrants("authorization_code", "refresh_token")
}

func TestCredentialsStayAtTheirOrigin(t *testing.T) {
	w := newWorld(t)
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.FormValue("refresh_token") != "" {
			t.Error("another origin got a token")
		}
	}))
	defer other.Close()
	mover := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer mover.Close()

	c := w.signedIn(Config{})
	resp, err := (&http.Client{Transport: c.Transport(w.Client().Transport)}).Get(other.URL)
	if err != nil {
		t.Fatal(err)
	}
	w.ok(resp.Body.Close())
	g, _ := c.load()
	g.TokenURL = mover.URL
	w.ok(c.store.write(g))
	_, err = c.renew(t.Context(), g)
	w.fails(err, "redirects credentials")
}

func TestRedirectLimit(t *testing.T) {
	w := newWorld(t)
	loop := httptest.NewServer(http.RedirectHandler("/", http.StatusFound))
	defer loop.Close()
	w.fails(w.client(Config{MetadataURL: loop.URL}).Login(t.Context(), w.browse), "more than 5 times")
}

// silence is a server that never answers.
type silence struct{}

func (silence) RoundTrip(req *http.Request) (*http.Response, error) {
	<-req.Context().Done()
	return nil, req.Context().Err()
}

func TestSilentAuthorizationServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(Config{HTTP: &http.Client{Transport: silence{}}})
		g := grant{TokenURL: "https://as.example", AccessToken: "a", RefreshToken: "r"}
		_ = c.store.write(g)
		for patience, want := range map[time.Duration]time.Duration{time.Hour: requestTimeout, time.Second: time.Second + cancelGrace} {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			start := time.Now()
			if _, err := c.renew(ctx, g); err == nil || time.Since(start) != want {
				t.Errorf("after %v, want %v: %v", time.Since(start), want, err)
			}
			cancel()
		}
	})
}

// TestAddresses judges texts alone; it connects to nothing.
func TestAddresses(t *testing.T) {
	for _, c := range []struct {
		server, named string
		allowed       bool
	}{
		{"https://mcp.example", "https://as.example/x", true},
		{"https://mcp.example", "http://as.example", false},
		{"https://mcp.example", "http://localhost:1", false},
		{"https://mcp.example", "https://[::ffff:127.0.0.1]", false},
		{"https://mcp.example", "https://10.0.0.1", false},
		{"https://10.0.0.2", "https://10.0.0.1", true},
		{"http://localhost:1", "http://127.0.0.1:2", true},
		{"http://localhost:1", "ftp://localhost", false},
	} {
		if err := New(Config{ServerURL: c.server}).checkAddress(c.named); (err == nil) != c.allowed {
			t.Errorf("%s names %s: %v", c.server, c.named, err)
		}
	}
	for resource, want := range map[string]bool{
		"HTTPS://MCP.example:443/": true, "https://mcp.example/a": true, "https://mcp.example/a/mcp/": true,
		"https://mcp.example/a/m": false, "https://mcp.example:8443": false, "https://mcp.example.test": false, "": false,
	} {
		if covers(resource, canonical("https://mcp.example/a/mcp")) != want {
			t.Errorf("%q: want %v", resource, want)
		}
	}
}

func TestStuckLockHolder(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		unlock, err := newStore(dir).lock(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer unlock()
		start := time.Now()
		if _, err := newStore(dir).lock(t.Context()); err == nil || time.Since(start) != lockTimeout {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestRecentTokensStayMasked(t *testing.T) {
	c := New(Config{})
	for i := range 2 * keptSecrets {
		c.noteSecrets(grant{ClientSecret: "lasting", AccessToken: fmt.Sprint(i)})
	}
	if got := c.Secrets(); len(got) != keptSecrets || !strings.HasSuffix(strings.Join(got, " "), "30 lasting 31") {
		t.Errorf("got %v", got)
	}
}
