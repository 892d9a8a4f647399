package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"bulkhead/internal/textfile"
)

const (
	maxGrantSize = 4 << 20
	// lockTimeout outlasts the refresh of whoever holds the lock.
	lockTimeout = requestTimeout + 5*time.Second
)

// grant is a sign-in: a token, and all that it takes to renew it without discovery.
type grant struct {
	Issuer        string `json:"issuer"`
	Resource      string `json:"resource"`
	TokenURL      string `json:"tokenURL"`
	RevocationURL string `json:"revocationURL,omitempty"`

	ClientID string `json:"clientId"`
	// ClientSecret is that of a client that we registered. One from settings is not copied here.
	ClientSecret string `json:"clientSecret,omitempty"`
	BasicAuth    bool   `json:"basicAuth,omitempty"`
	// Unattended is set when the client's own credentials get a token, with no user in between.
	Unattended bool `json:"unattended,omitempty"`

	// Scopes is what the next sign-in must ask for: what the last one did, and what the server has demanded since.
	Scopes       []string  `json:"scopes,omitempty"`
	AccessToken  string    `json:"accessToken,omitempty"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`
}

// store keeps one grant.
type store struct {
	path   string                // "" keeps it in memory
	memory atomic.Pointer[grant] // in place of the file
	locked chan struct{}         // held by whoever changes the grant in this process
}

func newStore(dir string, identity ...string) *store {
	s := &store{locked: make(chan struct{}, 1)}
	if dir != "" {
		sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
		s.path = filepath.Join(dir, fmt.Sprintf("%x.json", sum[:16]))
	}
	return s
}

// read returns the zero grant when there is none. A damaged file counts as none, since signing in again mends it.
func (s *store) read() (grant, error) {
	if s.path == "" {
		if g := s.memory.Load(); g != nil {
			return *g, nil
		}
		return grant{}, nil
	}
	text, err := textfile.Read(s.path, maxGrantSize)
	if os.IsPermission(err) {
		return grant{}, fmt.Errorf("cannot read the stored sign-in: %w", err)
	}
	var g grant
	if err := json.Unmarshal([]byte(text), &g); err != nil {
		g = grant{}
	}
	return g, nil
}

// lock keeps every other goroutine and process from changing the grant. A refresh token may work only once, so the
// lock is held from reading it to storing its successor.
func (s *store) lock(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	select {
	case s.locked <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.path == "" {
		return func() { <-s.locked }, nil
	}
	file := flock.New(s.path + ".lock")
	err = os.MkdirAll(filepath.Dir(s.path), 0o700)
	if err == nil {
		_, err = file.TryLockContext(ctx, 10*time.Millisecond)
	}
	if err != nil {
		<-s.locked
		return nil, fmt.Errorf("cannot lock the stored sign-in: %w", err)
	}
	return func() { _ = file.Close(); <-s.locked }, nil
}

// write stores g, or removes the file if g is zero. The lock is held.
func (s *store) write(g grant) error {
	if s.path == "" {
		s.memory.Store(&g)
		return nil
	}
	if g.TokenURL == "" {
		return os.RemoveAll(s.path)
	}
	data, err := json.MarshalIndent(g, "", "  ")
	if err == nil {
		err = textfile.WritePrivate(s.path, data)
	}
	if err != nil {
		return fmt.Errorf("cannot store the sign-in: %w", err)
	}
	return nil
}

// update changes the grant under the lock.
func (s *store) update(ctx context.Context, change func(*grant)) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	g, err := s.read()
	if err != nil {
		return err
	}
	change(&g)
	return s.write(g)
}
