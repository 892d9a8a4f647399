package engine

import (
	"fmt"
	"strings"

	"bulkhead/engine/internal/view"
	"bulkhead/internal/textfmt"
)

// askTrust asks whether to trust the project's settings, unless the user has already answered for that content.
func (t *turn) askTrust() {
	s := t.s
	untrusted := s.project.Settings().Untrusted
	if untrusted == nil || s.kind == view.Subagent {
		return
	}
	files := strings.Join(untrusted.Files, ", ")
	choice := Dismiss
	if !s.project.Declined(untrusted.Digest) {
		message := fmt.Sprintf("The project's settings (%s) would:\n\n%s\n\nTrust them only if you trust the people who wrote them.",
			files, textfmt.Fence("", untrusted.Summary))
		choice = s.client.confirm(t.ctx, "trust", "Trust this project's settings?", message,
			Option{AllowOnce, "Trust these settings"}, Option{RejectOnce, "Go on without them"})
	}
	if choice == AllowOnce {
		if err := s.project.Trust(untrusted.Digest); err != nil {
			s.notices.send(LevelWarning, "The project's settings were not trusted: %v", err)
		}
		s.reload()
		return
	}
	if choice == RejectOnce {
		s.project.Decline(untrusted.Digest)
	}
	s.notices.warnOnce("trust", fmt.Sprintf("The project's settings (%s) are not trusted, so they start no server and loosen no rule. "+
		"To trust them, run `bulkhead trust` in %s.", files, s.project.Dir))
}
