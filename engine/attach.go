package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/tool"
	"bulkhead/mcpsession"
)

// Attachment is what a client hands over each time that it opens a session. Its servers are never stored.
type Attachment struct {
	// Cwd is the session's folder, as an absolute path. Open and Fork keep the stored one when it is empty.
	Cwd            string
	AdditionalDirs []string
	// Servers is the client's whole list. One that an earlier attachment had and this one lacks is withdrawn.
	Servers []mcpsession.Definition
	Client  Client
}

// Client says what the program that drives a session can do. The zero Client can do nothing: whatever would need
// asking is refused.
type Client struct {
	// Permissions, Forms and URLs say which kinds of Request it answers during a turn.
	Permissions, Forms, URLs bool
	// Attended says that a person watches between turns too, and can be asked about a call that a host makes.
	Attended bool
	// ReadFile and WriteFile, where set, reach files through an editor's buffers. Paths are absolute.
	ReadFile  func(ctx context.Context, sessionID, path string) (string, error)
	WriteFile func(ctx context.Context, sessionID, path, content string) error
}

// attach takes a client's folders, abilities and whole list of servers.
func (s *Session) attach(a Attachment) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.work.Done()
	s.mu.Lock()
	var err error
	if s.lock != nil && (s.info.Cwd != s.dir || !slices.Equal(s.info.AdditionalDirs, a.AdditionalDirs)) {
		err = s.engine.store.SetFolders(s.id, s.dir, a.AdditionalDirs)
	}
	s.info.Cwd, s.info.AdditionalDirs, s.client = s.dir, a.AdditionalDirs, a.Client
	s.attached = Cursor(s.journal.End())
	s.noticed = map[string]string{} // this client has been told nothing yet
	s.mu.Unlock()
	if err != nil {
		return err
	}
	if s.scope == nil {
		s.openScope()
	}
	if s.origin == nil {
		s.project.retry()
	}
	settings := s.refresh()
	servers := make([]mcpsession.Definition, len(a.Servers))
	for i, def := range a.Servers {
		servers[i] = settings.Tune(def)
	}
	s.scope.SetRoots(s.folders())
	s.switchServers()
	defer s.noteAttached(servers)
	return s.scope.Attach(servers)
}

// complete fills in what an attachment leaves to the stored session, and checks it.
func (a *Attachment) complete(row store.Session) error {
	if a.Cwd == "" {
		a.Cwd = row.Cwd
	}
	return a.check()
}

// check refuses folders that cannot be worked in, and cleans their paths.
func (a *Attachment) check() (err error) {
	if a.Cwd, err = folder("cwd", a.Cwd); err != nil {
		return err
	}
	a.AdditionalDirs = slices.Clone(a.AdditionalDirs)
	for i, dir := range a.AdditionalDirs {
		if a.AdditionalDirs[i], err = folder("an additional directory", dir); err != nil {
			return err
		}
	}
	return nil
}

func folder(what, path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", fail(ErrInvalid, "%s must be an absolute path, not %q", what, path)
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, os.ErrNotExist):
		return "", fail(ErrInvalid, "%s, %s, does not exist: create the folder or choose another", what, path)
	case err != nil:
		return "", fail(ErrInvalid, "%s cannot be used: %v", what, err)
	case !info.IsDir():
		return "", fail(ErrInvalid, "%s, %s, is not a folder", what, path)
	}
	return filepath.Clean(path), nil
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Attached returns the end of the journal as it was just before the latest attach. A client replays the history up to it
// and follows the events after it.
func (s *Session) Attached() Cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attached
}

// Attended reports whether the client that attached last has a person watching, as an editor does.
func (s *Session) Attended() bool { return s.abilities().Attended }

// abilities returns what the client that watches the session can do.
func (s *Session) abilities() Client {
	d := s.driver()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.client
}

func (s *Session) editor() (e tool.Editor) {
	client, id := s.abilities(), s.driver().id
	if client.ReadFile != nil {
		e.ReadFile = func(ctx context.Context, path string) (string, error) { return client.ReadFile(ctx, id, path) }
	}
	if client.WriteFile != nil {
		e.WriteFile = func(ctx context.Context, path, content string) error { return client.WriteFile(ctx, id, path, content) }
	}
	return e
}
