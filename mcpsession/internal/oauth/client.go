// Package oauth signs in to one remote MCP server, as the MCP authorization specification describes, and keeps its
// token fresh.
//
// Signing in is always the user's act: the transport never opens a browser, it fails with [ErrNeedsLogin]. The grant
// lives in a private file named after the server's URL, and is read for every request, so that all processes share a
// sign-in, a refresh and a sign-out.
//
// The SDK's OAuth discovery is not used, because it refuses private addresses, where company servers live
// (TestSDKRefusesAPrivateAuthorizationServer), and a resource that is a parent of the server's URL. Its types,
// its parser of challenges and its registration are.
package oauth

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

const (
	// requestTimeout bounds each exchange with an authorization server.
	requestTimeout = 30 * time.Second
	// keptSecrets is how many recent tokens stay masked: a server may echo one that has been replaced.
	keptSecrets = 16
)

// ErrNeedsLogin matches the error of a request that only a new sign-in can help.
var ErrNeedsLogin = errors.New("the server wants you to sign in")

// Config describes the server. All but ServerURL may be empty.
type Config struct {
	// Dir holds the grants. With none, a sign-in lasts as long as the Client.
	Dir       string
	ServerURL string
	// ClientID is a client that is registered already, or the URL of its metadata document.
	ClientID     string
	ClientSecret string
	// Scope replaces the scopes that the server suggests.
	Scope        string
	CallbackPort int
	RedirectURI  string
	// MetadataURL names the authorization server's metadata, in place of discovery.
	MetadataURL string
	HTTP        *http.Client
}

// Client holds the authorization for one server. It is safe for concurrent use.
type Client struct {
	config Config
	server *url.URL
	store  *store
	http   *http.Client

	loginTimeout time.Duration

	mu        sync.Mutex // guards challenge and secrets
	challenge *challenge // the server's latest refusal
	secrets   []string
}

// New returns a Client. It touches neither the disk nor the network.
func New(config Config) *Client {
	c := &Client{config: config, server: canonical(config.ServerURL), loginTimeout: loginTimeout}
	c.store = newStore(config.Dir, c.server.String(), config.ClientID, config.MetadataURL)
	c.http = &http.Client{
		Transport:     cmp.Or(config.HTTP, http.DefaultClient).Transport,
		CheckRedirect: c.checkRedirect,
		Timeout:       requestTimeout,
	}
	return c
}

// Secrets returns the tokens and client secrets that are or lately were in use, for masking. It reads no file.
func (c *Client) Secrets() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	secrets := slices.Clone(c.secrets)
	if c.config.ClientSecret != "" {
		secrets = append(secrets, c.config.ClientSecret)
	}
	return secrets
}

func (c *Client) noteSecrets(g grant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range []string{g.ClientSecret, g.RefreshToken, g.AccessToken} {
		if s != "" {
			c.secrets = append(slices.DeleteFunc(c.secrets, func(old string) bool { return old == s }), s)
		}
	}
	c.secrets = slices.Delete(c.secrets, 0, max(0, len(c.secrets)-keptSecrets))
}

func (c *Client) load() (grant, error) {
	g, err := c.store.read()
	c.noteSecrets(g)
	return g, err
}
