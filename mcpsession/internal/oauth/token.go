package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"bulkhead/internal/httpclient"
	"bulkhead/internal/textfmt"
)

const (
	// earlyRenewal is how long before its expiry a token is renewed.
	earlyRenewal = 30 * time.Second
	// cancelGrace is how long a refresh goes on after its request is cancelled. The answer may hold the only refresh
	// token that still works.
	cancelGrace   = time.Second
	revokeTimeout = 3 * time.Second
	maxQuoted     = 200
)

func (g grant) renewable() bool { return g.RefreshToken != "" || g.Unattended }

func (g grant) expiresWithin(d time.Duration) bool {
	return !g.Expiry.IsZero() && time.Until(g.Expiry) < d
}

// current returns the grant to use for a request.
func (c *Client) current(ctx context.Context) (grant, error) {
	g, err := c.load()
	if err != nil || !g.renewable() || !g.expiresWithin(earlyRenewal) {
		return g, err
	}
	renewed, err := c.renew(ctx, g)
	if err != nil && !g.expiresWithin(0) {
		return g, nil
	}
	return renewed, err
}

// renew returns the successor of a stale grant: one that another process has stored, or else a refreshed one. It has
// no token if only a sign-in helps. An error means that trying again later may help, and leaves the grant as it was.
func (c *Client) renew(ctx context.Context, stale grant) (grant, error) {
	if stale.AccessToken == "" {
		return c.load()
	}
	unlock, err := c.store.lock(ctx)
	if err != nil {
		return grant{}, err
	}
	defer unlock()
	g, err := c.load()
	if err != nil || g.AccessToken != stale.AccessToken {
		return g, err
	}
	if !g.renewable() {
		return grant{}, nil
	}

	ctx, cancel := withGrace(ctx, cancelGrace)
	defer cancel()
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}}
	if g.Unattended {
		form = unattendedForm(g)
	}
	err = c.requestToken(ctx, &g, form)
	if refusal, ok := errors.AsType[*tokenError](err); ok && refusal.final {
		g.AccessToken, g.RefreshToken, g.Expiry = "", "", time.Time{}
	} else if err != nil {
		return grant{}, fmt.Errorf("cannot renew the sign-in: %w", err)
	}
	return g, c.store.write(g)
}

// withGrace returns a context that ends a while after its parent.
func withGrace(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() { stop(); cancel() }
}

func unattendedForm(g grant) url.Values {
	form := url.Values{"grant_type": {"client_credentials"}}
	if len(g.Scopes) > 0 {
		form.Set("scope", strings.Join(g.Scopes, " "))
	}
	return form
}

// tokenError is a token endpoint's refusal, without its body, which may repeat what was sent.
type tokenError struct {
	reason string
	final  bool // it is about the grant, and not the server's health
}

func (e *tokenError) Error() string { return "the authorization server refused: " + e.reason }

// requestToken asks the token endpoint, and puts the answer into g.
func (c *Client) requestToken(ctx context.Context, g *grant, form url.Values) error {
	form.Set("resource", g.Resource)
	// This is the one entry to x/oauth2 that takes any grant with further parameters; its own refresh cannot name a
	// resource.
	request := clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: c.clientSecret(*g), TokenURL: g.TokenURL, EndpointParams: form,
		AuthStyle: oauth2.AuthStyleInParams,
	}
	if g.BasicAuth {
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, c.http))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return c.tokenError(refusal)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", origin(canonical(g.TokenURL)), httpclient.WithoutURL(err))
	}
	g.AccessToken, g.RefreshToken, g.Expiry = token.AccessToken, cmp.Or(token.RefreshToken, g.RefreshToken), token.Expiry
	c.noteSecrets(*g)
	return nil
}

func (c *Client) tokenError(e *oauth2.RetrieveError) *tokenError {
	status := e.Response.StatusCode
	reason := cmp.Or(strings.TrimSpace(e.ErrorCode+" "+e.ErrorDescription), e.Response.Status)
	reason = textfmt.Mask(reason, c.Secrets())
	temporary := status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		e.ErrorCode == "temporarily_unavailable" || e.ErrorCode == "server_error" ||
		e.ErrorCode == "" && status != http.StatusBadRequest && status != http.StatusUnauthorized // a proxy's page
	return &tokenError{oneLine(reason), !temporary}
}

func (c *Client) clientSecret(g grant) string {
	if c.config.ClientID != "" {
		return c.config.ClientSecret
	}
	return g.ClientSecret
}

// Logout forgets the sign-in, for every process, and asks the authorization server to revoke it if it offers that.
func (c *Client) Logout() error {
	var old grant
	if err := c.store.update(context.Background(), func(g *grant) { old, *g = *g, grant{} }); err != nil {
		return err
	}
	c.revoke(old)
	return nil
}

// revoke follows RFC 7009. It ignores a failure, since the token is already deleted here.
func (c *Client) revoke(g grant) {
	form := url.Values{"token": {cmp.Or(g.RefreshToken, g.AccessToken)}}
	if g.RevocationURL == "" || form.Get("token") == "" {
		return
	}
	secret := c.clientSecret(g)
	if !g.BasicAuth {
		form.Set("client_id", g.ClientID)
		if secret != "" {
			form.Set("client_secret", secret)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), revokeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if g.BasicAuth {
		req.SetBasicAuth(url.QueryEscape(g.ClientID), url.QueryEscape(c.clientSecret(g)))
	}
	if resp, err := c.http.Do(req); err == nil {
		_ = resp.Body.Close()
	}
}

// oneLine makes a server's words fit into one line of a message.
func oneLine(text string) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }), " "))
	if len(runes) > maxQuoted {
		runes = append(runes[:maxQuoted], '…')
	}
	return string(runes)
}
