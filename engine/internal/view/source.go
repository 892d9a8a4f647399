package view

import (
	"reflect"
	"slices"
	"sync/atomic"

	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/saved"
	"bulkhead/engine/internal/secret"
	"bulkhead/internal/config"
	"bulkhead/internal/textfmt"
	"bulkhead/mcpsession"
)

// Project is the owner of a session's settings.
type Project interface {
	Reload() *config.Settings
	Settings() *config.Settings
}

// Servers is the owner of a session's MCP servers.
type Servers interface {
	View() *mcpsession.View
	// Secrets returns their credentials, which can change at any moment as tokens are renewed.
	Secrets() []string
}

// Owners is where a Source gets the parts of a View. Each must return the same value until its part changes.
type Owners struct {
	Project Project
	Saved   func() *saved.Answers
	Servers Servers
	Keys    *config.Keys
	Choices func() *record.Choices
	Client  func() Abilities
	Jobs    func() bool
	// Parent is nil for a session that has none.
	Parent *Source
}

// Source gives a session's present View. It is safe for concurrent use, and takes no lock of its own.
type Source struct {
	place  *Place
	owners Owners

	// The parts that the source itself owns.
	library atomic.Pointer[knowledge.Library]
	keys    atomic.Pointer[[]string]
	model   atomic.Pointer[Model]

	last atomic.Pointer[View]
}

// NewSource returns a source that has no knowledge and no keys until Reload.
func NewSource(place Place, owners Owners) *Source {
	s := &Source{place: &place, owners: owners}
	s.library.Store(&knowledge.Library{})
	s.keys.Store(new([]string))
	s.model.Store(&Model{})
	return s
}

// Current returns the present view. It reads no file.
func (s *Source) Current() *View {
	v := View{
		Place: s.place, Settings: s.owners.Project.Settings(), Choices: s.owners.Choices(), Library: s.library.Load(),
		Saved: s.owners.Saved(), Servers: s.owners.Servers.View(), Client: s.owners.Client(), Model: *s.model.Load(),
	}
	if v.Model.Small {
		v.Jobs = s.owners.Jobs()
	}
	if s.owners.Parent != nil {
		v.Parent = s.owners.Parent.Current()
	}
	if last := s.last.Load(); last != nil && *last == v {
		return last
	}
	changed := new(v)
	s.last.Store(changed)
	return changed
}

// SetModel takes in the model that the session has opened.
func (s *Source) SetModel(m Model) { s.model.Store(&m) }

// ReloadSettings reads the settings of the session and of those above it. Each step and each call begins with it.
func (s *Source) ReloadSettings() {
	var reloaded Project
	for source := s; source != nil; source = source.owners.Parent {
		if source.owners.Project != reloaded {
			reloaded = source.owners.Project
			reloaded.Reload()
		}
	}
}

// Reload reads the settings, the keys and the project's knowledge, and returns the view that results.
func (s *Source) Reload() *View {
	s.ReloadSettings()
	keys := secret.Values(s.place.Env, s.owners.Project.Settings(), s.owners.Keys)
	s.keys.Store(&keys)
	library := knowledge.Load(s.Current().places(), s.Guard())
	if !reflect.DeepEqual(library, s.library.Load()) {
		s.library.Store(library)
	}
	return s.Current()
}

// Secrets returns the values that Mask hides: bulkhead's keys, and the credentials of the session's servers.
func (s *Source) Secrets() []string { return slices.Concat(*s.keys.Load(), s.owners.Servers.Secrets()) }

// Mask hides the session's secrets. It finds only whole ones, so call it before any cut.
func (s *Source) Mask(text string) string { return textfmt.Mask(text, s.Secrets()) }
