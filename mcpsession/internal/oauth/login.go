package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"bulkhead/internal/httpclient"
	"bulkhead/internal/version"
)

// loginTimeout is how long the user has to sign in.
const loginTimeout = 5 * time.Minute

var errTimedOut = errors.New("the sign-in was not finished within five minutes: start it again")

// Login signs in and stores the token. It calls open with the page for the user's browser, and waits for the browser
// to come back. If it fails, an earlier sign-in stays as it was.
func (c *Client) Login(ctx context.Context, open func(url string) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.loginTimeout, errTimedOut)
	defer cancel()
	g, err := c.obtain(ctx, open)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	c.mu.Lock()
	c.challenge = nil
	c.mu.Unlock()
	return c.store.update(context.WithoutCancel(ctx), func(stored *grant) { *stored = g })
}

func (c *Client) obtain(ctx context.Context, open func(string) error) (grant, error) {
	if err := c.checkAddress(c.server.String()); err != nil {
		return grant{}, fmt.Errorf("the server cannot be sent a token: %w", err)
	}
	previous, err := c.load()
	if err != nil {
		return grant{}, err
	}
	asked := c.lastChallenge(ctx)
	a, err := c.discover(ctx, asked)
	if err != nil {
		return grant{}, err
	}
	if previous.Issuer != "" && previous.Issuer != a.Issuer {
		// The URL of a metadata document is a client of any issuer; other clients from settings are of one.
		if c.config.ClientID != "" && !strings.HasPrefix(c.config.ClientID, "https://") {
			return grant{}, fmt.Errorf("the server has moved from %s to the authorization server %s: if its client_id is meant for that one, sign out and in again", oneLine(previous.Issuer), oneLine(a.Issuer))
		}
		previous = grant{}
	}
	g := grant{
		Issuer: a.Issuer, Resource: a.resource, TokenURL: a.TokenEndpoint, RevocationURL: a.RevocationEndpoint,
		ClientID: c.config.ClientID, BasicAuth: c.config.ClientSecret != "" && a.takesBasicAuth(),
		Scopes: c.scopes(a, asked, previous),
	}
	g.Unattended = c.config.ClientSecret != "" && a.onlyUnattended()
	if g.Unattended {
		err = c.requestToken(ctx, &g, unattendedForm(g))
	} else {
		err = c.authorize(ctx, a, &g, open)
	}
	return g, err
}

// scopes asks for the least that will do, and never for less than the last sign-in had.
func (c *Client) scopes(a *authority, asked challenge, previous grant) []string {
	wanted := strings.Fields(c.config.Scope)
	switch {
	case asked.moreScope:
		wanted = append(wanted, asked.scopes...)
	case len(wanted) > 0:
	case len(asked.scopes) > 0:
		wanted = asked.scopes
	default:
		wanted = a.scopes
	}
	return union(previous.Scopes, wanted)
}

func (a *authority) onlyUnattended() bool {
	return slices.Contains(a.GrantTypesSupported, "client_credentials") && !slices.Contains(a.GrantTypesSupported, "authorization_code")
}

// takesBasicAuth reports whether a secret goes in a header, which RFC 8414 makes the default.
func (a *authority) takesBasicAuth() bool {
	methods := a.TokenEndpointAuthMethodsSupported
	return slices.Contains(methods, "client_secret_basic") || !slices.Contains(methods, "client_secret_post")
}

// authorize runs the authorization code flow, and puts its token into g.
func (c *Client) authorize(ctx context.Context, a *authority, g *grant, open func(string) error) error {
	if err := c.checkAddress(a.AuthorizationEndpoint); err != nil {
		return fmt.Errorf("the sign-in page is refused: %w", err)
	}
	if !slices.Contains(a.CodeChallengeMethodsSupported, "S256") {
		return errors.New("the authorization server does not offer PKCE with S256, without which a sign-in could be stolen")
	}
	scopes := g.Scopes
	// Alone, offline_access would replace the default scopes that an empty request gets.
	if len(scopes) > 0 && slices.Contains(a.ScopesSupported, "offline_access") {
		scopes = union(scopes, []string{"offline_access"})
	}
	redirect, err := listen(c.config, a)
	if err != nil {
		return err
	}
	defer redirect.close()
	if g.ClientID == "" {
		if err := c.register(ctx, a, g, redirect.redirectURI, scopes); err != nil {
			return err
		}
	}

	verifier := oauth2.GenerateVerifier()
	request := oauth2.Config{ClientID: g.ClientID, RedirectURL: redirect.redirectURI, Scopes: scopes, Endpoint: oauth2.Endpoint{AuthURL: a.AuthorizationEndpoint}}
	page := request.AuthCodeURL(redirect.state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", g.Resource))
	if err := open(page); err != nil {
		return err
	}
	code, err := redirect.wait(ctx)
	if err != nil {
		return err
	}
	return c.requestToken(ctx, g, url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {redirect.redirectURI},
	})
}

// register follows RFC 7591. Each sign-in registers anew: the port changes, and a client that the server has forgotten
// would fail in the browser, where we cannot see it.
func (c *Client) register(ctx context.Context, a *authority, g *grant, redirectURI string, scopes []string) error {
	const advice = `register bulkhead with its owner and set "client_id" under "oauth", or give a token in "headers"`
	if a.RegistrationEndpoint == "" {
		return errors.New("the authorization server does not register new clients: " + advice)
	}
	if err := c.checkAddress(a.RegistrationEndpoint); err != nil {
		return fmt.Errorf("the registration endpoint is refused: %w", err)
	}
	method := "none"
	if methods := a.TokenEndpointAuthMethodsSupported; len(methods) > 0 && !slices.Contains(methods, method) {
		method = "client_secret_post"
		if a.takesBasicAuth() {
			method = "client_secret_basic"
		}
	}
	client, err := oauthex.RegisterClient(ctx, a.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName: "bulkhead", SoftwareVersion: version.Number, ApplicationType: "native",
		RedirectURIs: []string{redirectURI}, Scope: strings.Join(scopes, " "), TokenEndpointAuthMethod: method,
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}, c.http)
	if err != nil {
		// The SDK's error can end in the whole answer, with a secret in it.
		reason, _, _ := strings.Cut(strings.ReplaceAll(httpclient.WithoutURL(err).Error(), "<", "{"), "{")
		return fmt.Errorf("%s did not register bulkhead (%s): %s", origin(canonical(a.RegistrationEndpoint)), oneLine(strings.TrimRight(reason, ": (")), advice)
	}
	g.ClientID, g.ClientSecret = client.ClientID, client.ClientSecret
	// Some servers hand a secret to a public client too, and then expect it in the form.
	g.BasicAuth = g.ClientSecret != "" && cmp.Or(client.TokenEndpointAuthMethod, method) == "client_secret_basic"
	c.noteSecrets(*g)
	return nil
}
