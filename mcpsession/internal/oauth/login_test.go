package oauth

import (
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSignInAndOut(t *testing.T) {
	w := newWorld(t)
	c := w.client(Config{})
	if err := w.call(c); !errors.Is(err, ErrNeedsLogin) {
		t.Fatal(err)
	}
	w.signedIn(Config{})
	w.ok(w.call(c))
	g, _ := c.load()
	if secrets := c.Secrets(); !slices.Contains(secrets, g.AccessToken) || !slices.Contains(secrets, g.RefreshToken) {
		t.Errorf("the secrets are %v", secrets)
	}
	if info, _ := os.Stat(c.store.path); runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
	w.fails(w.call(w.client(Config{ServerURL: w.URL + "/mcp?tenant=other"})), "sign in")

	w.ok(w.client(Config{}).Logout())
	w.saw(&w.revoked, g.RefreshToken)
	w.fails(w.call(c), "sign in")
	if _, err := os.Stat(c.store.path); !os.IsNotExist(err) {
		t.Errorf("the file is left: %v", err)
	}
}

func TestWithoutAFolder(t *testing.T) {
	w := newWorld(t)
	w.dir = ""
	w.ok(w.call(w.signedIn(Config{})))
	w.fails(w.call(w.client(Config{})), "sign in")
}

func TestDamagedGrantIsMendedBySigningIn(t *testing.T) {
	w := newWorld(t)
	c := w.signedIn(Config{})
	w.ok(os.WriteFile(c.store.path, []byte("{"), 0o600))
	w.fails(w.call(c), "sign in")
	w.ok(w.call(w.signedIn(Config{})))
}

func TestMoreScopeIsAddedByAnotherProcess(t *testing.T) {
	w := newWorld(t)
	c := w.signedIn(Config{})
	w.with(func() { w.needs = "write" })
	w.fails(w.call(c), "sign in again, to grant more (write)")
	w.with(func() { w.needs, w.metadata.ScopesSupported = "read", []string{"offline_access"} })
	w.signedIn(Config{})
	w.saw(&w.granted, "read write offline_access")
}

func TestPresetClient(t *testing.T) {
	w := newWorld(t)
	w.with(func() { w.metadata.RegistrationEndpoint = "" })
	config := Config{ClientID: "id", ClientSecret: "hush", Scope: "read more", RedirectURI: "http://localhost/back"}
	c := w.signedIn(config)
	w.saw(&w.basicAuth, "id:hush")
	w.saw(&w.granted, "read more")
	if data, _ := os.ReadFile(c.store.path); strings.Contains(string(data), "hush") {
		t.Error("the secret from settings was copied")
	}

	w.with(func() { w.metadata.Issuer += "/" })
	w.fails(w.client(config).Login(t.Context(), w.browse), "has moved")
	w.ok(c.Logout())
	w.signedIn(config)
}

func TestNamedMetadata(t *testing.T) {
	w := newWorld(t)
	w.with(func() { w.metadata.Issuer, w.resource.Resource = "another name", w.URL })
	w.ok(w.call(w.signedIn(Config{MetadataURL: w.URL + "/as/.well-known/openid-configuration"})))
}

func TestFirstThreeIssuersAreTried(t *testing.T) {
	w := newWorld(t)
	for i := range 3 {
		w.signedIn(Config{})
		w.with(func() {
			w.resource.AuthorizationServers = slices.Insert(w.resource.AuthorizationServers, i, w.URL+"/none")
		})
	}
	w.fails(w.client(Config{}).Login(t.Context(), w.browse), "no authorization metadata")
}

func TestClientCredentialsNeedNoBrowser(t *testing.T) {
	w := newWorld(t)
	w.with(func() { w.metadata.GrantTypesSupported = []string{"client_credentials"} })
	c := w.client(Config{ClientID: "id", ClientSecret: "hush"})
	w.ok(c.Login(t.Context(), func(string) error { return errors.New("opened a browser") }))
	w.with(func() { w.access = "" })
	w.ok(w.call(c))
	w.sawGrants("client_credentials", "client_credentials")
}

func TestUnsoundServersGetNoBrowser(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"not its own address":       func(w *world) { w.resource.Resource = w.URL + "/m" },
		"calls itself":              func(w *world) { w.metadata.Issuer = w.URL + "/other" },
		"PKCE":                      func(w *world) { w.metadata.CodeChallengeMethodsSupported = []string{"plain"} },
		"sign-in page is refused":   func(w *world) { w.metadata.AuthorizationEndpoint = "about:blank" },
		`set "client_id"`:           func(w *world) { w.metadata.RegistrationEndpoint = "" },
		"did not register":          func(w *world) { w.metadata.RegistrationEndpoint = w.URL },
		"no authorization metadata": func(w *world) { w.resource.AuthorizationServers = []string{w.URL + "/none"} },
		"larger than 1 MiB":         func(w *world) { w.metadata.OpPolicyURI = strings.Repeat("x", maxMetadataSize) },
	} {
		w := newWorld(t)
		w.with(func() { spoil(w) })
		w.fails(w.client(Config{}).Login(t.Context(), func(string) error { return errors.New("opened a browser") }), want)
	}
}

// comeBack returns a browser that skips the sign-in page, and visits the callback once for each query.
func comeBack(w *world, queries ...string) func(string) error {
	return func(page string) (err error) {
		u, _ := url.Parse(page)
		fill := strings.NewReplacer("STATE", u.Query().Get("state"), "ISSUER", w.URL+"/as")
		for _, query := range queries {
			err = errors.Join(err, w.browse(u.Query().Get("redirect_uri")+"?"+fill.Replace(query)))
		}
		return err
	}
}

func TestCallback(t *testing.T) {
	w := newWorld(t)
	c := w.signedIn(Config{})
	login := func(queries ...string) error { return c.Login(t.Context(), comeBack(w, queries...)) }
	w.fails(login("code=x&iss=ISSUER", "state=wrong&code=x&iss=ISSUER", "state=STATE&iss=ISSUER&error=access_denied"), "access_denied")
	w.fails(login("state=STATE&code=x"), "did not come from")
	w.fails(login("state=STATE&iss=ISSUER/&error=call_this_number"), "did not come from")
	w.fails(login("state=STATE&iss=ISSUER"), "no code")
	w.ok(w.call(c))
}

func TestWaitEndsAndFreesThePort(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	var address string
	err := w.client(Config{}).Login(ctx, func(page string) error {
		u, _ := url.Parse(page)
		address = canonical(u.Query().Get("redirect_uri")).Host
		w.fails(w.client(Config{RedirectURI: "http://" + address}).Login(ctx, w.browse), "callback_port")
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	w.ok(l.Close())

	c := w.client(Config{})
	c.loginTimeout = 50 * time.Millisecond
	w.fails(c.Login(t.Context(), comeBack(w)), "within five minutes")
}
