package files

import (
	"context"
	"errors"

	"bulkhead/engine/internal/tool"
)

// errRepeated is planEdit's answer to an edit that the session has just made.
var errRepeated = errors.New("the edit has been made")

// pastEdit is an edit, and the text that it leaves in its file.
type pastEdit struct{ old, replacement, result digest }

func newPastEdit(old, replacement, result string) pastEdit {
	return pastEdit{digestOf(old), digestOf(replacement), digestOf(result)}
}

func (s *session) rememberEdit(p tool.Path, edit pastEdit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.edits[p.Real] = edit
}

func (s *session) isLastEdit(p tool.Path, edit pastEdit) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.edits[p.Real] == edit
}

// repeated is the call for an edit whose file is already as the edit leaves it. It needs what a failing edit needs,
// since it too tells what the file holds.
func (s *session) repeated(title string, p tool.Path) *tool.Call {
	call := s.failingCall("edit", title, errRepeated, p)
	call.Run = func(context.Context, tool.Runtime) (tool.Result, error) {
		return tool.Text("You have made this edit already, so " + p.Short + " did not change."), nil
	}
	return call
}
