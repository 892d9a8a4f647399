package tool

import (
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/internal/textfmt"
)

// maxReason is how many characters of the model's reason the user is shown.
const maxReason = 500

// SandboxRequest is what a command asks for beyond its compartment. It counts only in a mode that confines commands.
type SandboxRequest struct {
	// Open are further paths and connections, for this command alone.
	Open       []permission.Need
	Unconfined bool
	Reason     string
}

// Question returns what the user is told with a question about the command: what would open, and the model's reason.
func (r *SandboxRequest) Question(opens string) string {
	reason, _ := textfmt.Line(r.Reason, maxReason)
	if strings.TrimSpace(reason) == "" {
		return opens
	}
	return opens + "\n\nThe model's reason: " + textfmt.Literal(reason)
}
