package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"bulkhead/internal/httpclient"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const maxMetadataSize = 1 << 20

// authority is who issues tokens for the server, and for what.
type authority struct {
	oauthex.AuthServerMeta
	resource string
	scopes   []string // that the server suggests
}

func (c *Client) discover(ctx context.Context, asked challenge) (*authority, error) {
	protected, err := c.resourceMetadata(ctx, asked.metadataURL)
	if err != nil {
		return nil, err
	}
	bare := *c.server
	bare.RawQuery = "" // it may hold a credential, and this goes through the browser
	a := &authority{resource: cmp.Or(protected.Resource, bare.String()), scopes: protected.ScopesSupported}

	switch {
	case c.config.MetadataURL != "":
		err = c.serverMetadata(ctx, a, []string{c.config.MetadataURL})
	case len(protected.AuthorizationServers) > 0:
		err = c.firstIssuer(ctx, a, protected.AuthorizationServers)
	default:
		err = c.ownOrigin(ctx, a)
	}
	if err != nil {
		return nil, err
	}
	if err := c.checkAddress(a.TokenEndpoint); err != nil {
		return nil, fmt.Errorf("the token endpoint is refused: %w", err)
	}
	if c.checkAddress(a.RevocationEndpoint) != nil {
		a.RevocationEndpoint = ""
	}
	return a, nil
}

// resourceMetadata follows RFC 9728. It returns the zero value for a server that publishes none.
func (c *Client) resourceMetadata(ctx context.Context, named string) (oauthex.ProtectedResourceMetadata, error) {
	wellKnown := origin(c.server) + "/.well-known/oauth-protected-resource"
	addresses := []string{wellKnown + strings.TrimSuffix(c.server.EscapedPath(), "/"), wellKnown}
	if named != "" {
		addresses = append([]string{named}, addresses...)
	}
	m, err := fetchFirst[oauthex.ProtectedResourceMetadata](ctx, c, union(addresses))
	switch {
	case errors.Is(err, errNoMetadata):
		return m, nil
	case err == nil && (m.Resource != "" || len(m.AuthorizationServers) > 0) && !covers(m.Resource, c.server):
		// A token for that resource would be handed to this server, which could then use it there.
		return m, fmt.Errorf("the server asks for a token for %q, which is not its own address: if that is the right one, make it the server's URL", oneLine(m.Resource))
	}
	return m, err
}

// firstIssuer takes the first of the server's authorization servers that answers.
func (c *Client) firstIssuer(ctx context.Context, a *authority, issuers []string) (err error) {
	const maxIssuers = 3
	for _, issuer := range issuers[:min(len(issuers), maxIssuers)] {
		err = c.serverMetadata(ctx, a, metadataAddresses(issuer))
		if err == nil && strings.TrimSuffix(a.Issuer, "/") != strings.TrimSuffix(issuer, "/") {
			err = fmt.Errorf(`the authorization server %q calls itself %q: if you trust it, set "auth_server_metadata_url"`, oneLine(issuer), oneLine(a.Issuer))
		}
		if err == nil {
			break
		}
	}
	return err
}

// ownOrigin serves the revision 2025-03-26, in which the server's origin is the authorization server, at fixed paths
// unless it has metadata.
func (c *Client) ownOrigin(ctx context.Context, a *authority) error {
	base := origin(c.server)
	err := c.serverMetadata(ctx, a, metadataAddresses(base))
	if errors.Is(err, errNoMetadata) {
		a.AuthServerMeta = oauthex.AuthServerMeta{
			Issuer: base, AuthorizationEndpoint: base + "/authorize", TokenEndpoint: base + "/token",
			RegistrationEndpoint: base + "/register", CodeChallengeMethodsSupported: []string{"S256"},
		}
		return nil
	}
	if err == nil && origin(canonical(a.Issuer)) != base {
		return fmt.Errorf(`the server's metadata is that of %q: if you trust it, set "auth_server_metadata_url"`, oneLine(a.Issuer))
	}
	return err
}

func (c *Client) serverMetadata(ctx context.Context, a *authority, addresses []string) (err error) {
	a.AuthServerMeta, err = fetchFirst[oauthex.AuthServerMeta](ctx, c, addresses)
	if errors.Is(err, errNoMetadata) {
		return fmt.Errorf(`%s %w: name it in "auth_server_metadata_url"`, origin(canonical(addresses[0])), err)
	}
	return err
}

// metadataAddresses lists where RFC 8414 and OpenID Connect put an issuer's metadata, in the order to try.
func metadataAddresses(issuer string) []string {
	u := canonical(issuer)
	base, path := origin(u), strings.TrimSuffix(u.EscapedPath(), "/")
	return union([]string{
		base + "/.well-known/oauth-authorization-server" + path,
		base + "/.well-known/openid-configuration" + path,
		base + path + "/.well-known/openid-configuration",
	})
}

var errNoMetadata = errors.New("publishes no authorization metadata where it should")

// fetchFirst returns the first JSON document that is found. If there is none and one address failed, that failure is
// the error: an outage must not pass for a server without metadata.
func fetchFirst[T any](ctx context.Context, c *Client, addresses []string) (none T, failure error) {
	for _, address := range addresses {
		if err := c.checkAddress(address); err != nil {
			return none, fmt.Errorf("the address of the authorization metadata is refused: %w", err)
		}
		body, err := c.get(ctx, address)
		if err != nil && failure == nil {
			failure = fmt.Errorf("cannot get authorization metadata from %s: %w", origin(canonical(address)), httpclient.WithoutURL(err))
		}
		// Many sites answer every path with their front page.
		var document T
		if err := json.Unmarshal(body, &document); err == nil {
			return document, nil
		}
	}
	return none, cmp.Or(failure, errNoMetadata)
}

// get returns no body and no error for a document that is not there.
func (c *Client) get(ctx context.Context, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests {
		return nil, fmt.Errorf("it answered HTTP %d", resp.StatusCode)
	}
	if resp.StatusCode != http.StatusOK {
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxMetadataSize+1))
	if len(body) > maxMetadataSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxMetadataSize>>20)
	}
	return body, err
}

// lastChallenge returns the server's latest refusal, and provokes one if this Client has seen none.
func (c *Client) lastChallenge(ctx context.Context) challenge {
	c.mu.Lock()
	known := c.challenge
	c.mu.Unlock()
	if known != nil {
		return *known
	}
	// Streamable HTTP starts with a POST, and the older transport with a GET.
	for _, probe := range [][2]string{{http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"ping"}`}, {http.MethodGet, ""}} {
		req, err := http.NewRequestWithContext(ctx, probe[0], c.config.ServerURL, strings.NewReader(probe[1]))
		if err != nil {
			break
		}
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Accept", "application/json, text/event-stream")
		resp, err := c.http.Do(req)
		if err != nil {
			break // discovery meets the same failure, and reports it
		}
		_ = resp.Body.Close()
		if refusal := challengeOf(resp); refusal != nil {
			return *refusal
		}
	}
	return challenge{}
}
