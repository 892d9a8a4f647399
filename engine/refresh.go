package engine

import (
	"slices"

	"bulkhead/engine/internal/knowledge"
	"bulkhead/internal/config"
)

// refreshSettings reads the settings that govern the session: its folder's, and those of the sessions above it.
func (s *Session) refreshSettings() {
	for ; s != nil; s = s.parent {
		if s.parent == nil || s.parent.project != s.project {
			s.project.refresh()
		}
	}
}

// refresh takes in the settings and the project's knowledge as they now are, and tells the user what is wrong in them.
func (s *Session) refresh() *config.Settings {
	s.refreshSettings()
	settings := s.project.current()
	library, secrets := knowledge.Load(s.places(settings)), s.engine.ownSecrets(settings)
	s.mu.Lock()
	s.library, s.secrets = library, secrets
	s.mu.Unlock()
	problems := slices.Clone(library.Problems)
	for _, problem := range settings.Problems {
		problems = append(problems, problem.String())
	}
	s.warnOnce("settings", problems...)
	s.announceCommands()
	return settings
}

func (s *Session) knowledge() *knowledge.Library {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.library
}

func (s *Session) places(settings *config.Settings) knowledge.Places {
	return knowledge.Places{Dir: s.dir, Root: settings.Root, Home: s.engine.paths.Home, ConfigDir: s.engine.paths.ConfigDir}
}
