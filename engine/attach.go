package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/view"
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

// attach hands an open session to a client, in the place of the last one.
func (s *Session) attach(a Attachment) error {
	if err := s.life.enter(); err != nil {
		return err
	}
	defer s.life.leave()
	if err := s.record.Attach(a.AdditionalDirs); err != nil {
		return err
	}
	s.notices.reset()
	if s.kind != view.Subagent {
		s.client.attach(a.Client)
	}
	return s.attachServers(a.Servers)
}

// attachServers takes a client's whole list of servers.
func (s *Session) attachServers(defs []mcpsession.Definition) error {
	if s.kind != view.Subagent {
		s.project.RetryServers()
		s.place.announce(s.notices)
	}
	return s.servers.attach(s.reload(), defs)
}

// complete fills in what an attachment leaves to the stored session, and checks it.
func (a *Attachment) complete(row store.Session) error {
	if a.Cwd == "" {
		a.Cwd = row.Cwd
	}
	a.Cwd = originalCwd(row, a.Cwd)
	return a.check()
}

// check refuses folders that cannot be worked in, and cleans their paths.
func (a *Attachment) check() (err error) {
	a.Cwd, err = checkFolder("cwd", a.Cwd)
	if err != nil {
		return err
	}
	a.AdditionalDirs = slices.Clone(a.AdditionalDirs)
	for i, dir := range a.AdditionalDirs {
		a.AdditionalDirs[i], err = checkFolder("an additional directory", dir)
		if err != nil {
			return err
		}
	}
	return nil
}

// checkFolder returns path cleaned, if it is an absolute path of a folder. what names it in the error.
func checkFolder(what, path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", errs.New(ErrInvalid, "%s must be an absolute path, not %q", what, path)
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", errs.New(ErrInvalid, "%s, %s, does not exist: create the folder or choose another", what, path)
	case err != nil:
		return "", errs.New(ErrInvalid, "%s cannot be used: %v", what, err)
	case !info.IsDir():
		return "", errs.New(ErrInvalid, "%s, %s, is not a folder", what, path)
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
func (s *Session) Attached() Cursor { return Cursor(s.record.Attached()) }

// Attended reports whether the client that attached last has a person watching, as an editor does.
func (s *Session) Attended() bool { return s.client.abilities().Attended }
