package engine

import (
	"context"
	"fmt"
	"strings"

	"bulkhead/internal/textfmt"
)

// askTrust asks whether to trust the project's settings, unless the user has answered for that content. A no holds for
// as long as the engine lives.
func (s *Session) askTrust(ctx context.Context) {
	e, untrusted := s.engine, s.project.current().Untrusted
	if untrusted == nil || s.origin != nil {
		return
	}
	files := strings.Join(untrusted.Files, ", ")
	e.mu.Lock()
	declined := e.declined[untrusted.Digest]
	e.mu.Unlock()
	if !declined {
		message := fmt.Sprintf("The project's settings (%s) would:\n\n%s\n\nTrust them only if you trust the people who wrote them.",
			files, textfmt.Fence("", untrusted.Summary))
		switch s.confirm(ctx, "trust", "Trust this project's settings?", message,
			Option{AllowOnce, "Trust these settings"}, Option{RejectOnce, "Go on without them"}) {
		case AllowOnce:
			if err := e.settings.Trust(s.dir, untrusted.Digest); err != nil {
				s.notice(LevelWarning, "The project's settings were not trusted: %v", err)
			}
			s.refresh()
			return
		case RejectOnce:
			e.mu.Lock()
			e.declined[untrusted.Digest] = true
			e.mu.Unlock()
		}
	}
	s.warnOnce("trust", fmt.Sprintf("The project's settings (%s) are not trusted, so they start no server and loosen no rule. "+
		"To trust them, run `bulkhead trust` in %s.", files, s.dir))
}
