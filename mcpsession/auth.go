package mcpsession

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"bulkhead/mcpsession/internal/oauth"
)

func needsLogin(err error) bool { return errors.Is(err, oauth.ErrNeedsLogin) }

// newAuthorizer returns nil for a server that must not be sent a stored token.
func (h *Host) newAuthorizer(r *prepared) *oauth.Client {
	if r.OAuth == nil || !r.remote() || r.problem != nil {
		return nil
	}
	for name := range r.Headers {
		if strings.EqualFold(name, "Authorization") {
			return nil
		}
	}
	return oauth.New(oauth.Config{
		Dir: h.store.tokenDir(), ServerURL: r.URL,
		ClientID: r.OAuth.ClientID, ClientSecret: r.OAuth.ClientSecret, Scope: r.OAuth.Scope,
		CallbackPort: r.OAuth.CallbackPort, RedirectURI: r.OAuth.RedirectURI, MetadataURL: r.OAuth.MetadataURL,
		HTTP: &http.Client{Transport: h.transport},
	})
}

// Login signs in to a remote server, and returns once that has connected again or
// failed to. open must show the user the page at url.
func (s *Scope) Login(ctx context.Context, name string, open func(url string) error) error {
	// The server's refusal of the first request says where to sign in.
	if err := s.awaitStart(ctx, name); err != nil {
		return err
	}
	srv, err := s.withOAuth(name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	if err := srv.auth.Login(ctx, open); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("cannot sign in to %q: %s", name, srv.explain(err, nil))
	}
	s.host.accountChanged(srv)
	return s.awaitStart(ctx, name)
}

// Logout forgets the server's stored token, and ends the connections that use it.
func (s *Scope) Logout(name string) error {
	srv, err := s.withOAuth(name)
	if err != nil {
		return err
	}
	if err := srv.auth.Logout(); err != nil {
		return fmt.Errorf("cannot sign out of %q: %s", name, srv.explain(err, nil))
	}
	s.host.accountChanged(srv)
	return nil
}

func (s *Scope) withOAuth(name string) (*server, error) {
	b, err := s.now.Load().find(name)
	switch {
	case err != nil:
		return nil, err
	case b.server == nil || b.entry.problem != nil:
		return nil, b.unavailable()
	case b.server.auth == nil:
		return nil, fmt.Errorf("%q does not use OAuth: only a remote server from settings does, and only without an Authorization header", name)
	}
	return b.server, nil
}

// accountChanged restarts the servers that use the token for one URL, without
// what they listed for the previous account.
func (h *Host) accountChanged(changed *server) {
	h.store.deleteCatalogs(changed.identity)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, srv := range h.servers {
		if srv.auth != nil && srv.URL == changed.URL {
			srv.state.catalog = nil
			srv.restart()
		}
	}
}
