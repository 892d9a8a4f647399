package oauth

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// challenge is what a server said when it refused a request.
type challenge struct {
	metadataURL string
	scopes      []string
	moreScope   bool // the token was good, but not enough
}

// challengeOf returns nil for an answer that signing in would not change.
func challengeOf(resp *http.Response) *challenge {
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return nil
	}
	var c challenge
	// A header that does not parse leaves the well-known addresses to try.
	offers, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate"))
	if i := slices.IndexFunc(offers, func(o oauthex.Challenge) bool { return o.Scheme == "bearer" }); i >= 0 {
		p := offers[i].Params
		c = challenge{p["resource_metadata"], strings.Fields(p["scope"]), p["error"] == "insufficient_scope"}
	}
	if resp.StatusCode == http.StatusForbidden && !c.moreScope {
		return nil
	}
	return &c
}

// Transport returns a transport that sends the stored token to the server's origin, and renews it when it is about to
// expire or is refused. A request that needs a sign-in fails with an error that matches [ErrNeedsLogin].
func (c *Client) Transport(base http.RoundTripper) http.RoundTripper {
	if base == nil {
		base = http.DefaultTransport
	}
	return &transport{c, base}
}

type transport struct {
	client *Client
	base   http.RoundTripper
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	c, ctx := t.client, req.Context()
	if origin(req.URL) != origin(c.server) {
		return t.base.RoundTrip(req)
	}
	g, err := c.current(ctx)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	resp, refusal, err := t.send(req, g)
	if refusal == nil {
		return resp, err
	}
	if refusal.moreScope || req.Body != nil && req.Body != http.NoBody && req.GetBody == nil {
		return nil, c.refused(ctx, refusal, g)
	}

	renewed, err := c.renew(ctx, g)
	if err != nil {
		return nil, err
	}
	if renewed.AccessToken != "" {
		req, err = rewind(req)
		if err != nil {
			return nil, err
		}
		resp, refusal, err = t.send(req, renewed)
		if refusal == nil {
			return resp, err
		}
	}
	return nil, c.refused(ctx, refusal, renewed)
}

// send returns a response, a refusal or an error.
func (t *transport) send(req *http.Request, g grant) (*http.Response, *challenge, error) {
	if g.AccessToken != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+g.AccessToken)
	}
	resp, err := t.base.RoundTrip(req)
	if err != nil {
		return nil, nil, err
	}
	if refusal := challengeOf(resp); refusal != nil {
		_ = resp.Body.Close()
		return nil, refusal, nil
	}
	return resp, nil, nil
}

func rewind(req *http.Request) (again *http.Request, err error) {
	again = req.Clone(req.Context())
	if req.GetBody != nil {
		again.Body, err = req.GetBody()
	}
	return again, err
}

// refused remembers a refusal for Login, and returns the error for it.
func (c *Client) refused(ctx context.Context, refusal *challenge, sent grant) error {
	c.mu.Lock()
	c.challenge = refusal
	c.mu.Unlock()
	if !refusal.moreScope || sent.AccessToken == "" {
		return ErrNeedsLogin
	}
	// The sign-in may well happen in another process. If this cannot be stored, one in this process still knows.
	_ = c.store.update(ctx, func(g *grant) { g.Scopes = union(g.Scopes, refusal.scopes) })
	return fmt.Errorf("%w again, to grant more (%s)", ErrNeedsLogin, oneLine(strings.Join(refusal.scopes, " ")))
}

// union keeps the order in which values first appear.
func union(lists ...[]string) (all []string) {
	seen := map[string]bool{}
	for _, value := range slices.Concat(lists...) {
		if !seen[value] {
			seen[value], all = true, append(all, value)
		}
	}
	return all
}
