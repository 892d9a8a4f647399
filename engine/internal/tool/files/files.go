// Package files holds the tools that read and change files: read, write, edit and apply_patch.
//
// The tools work on text as the user sees it: the editor's buffer where that is the newer, in UTF-8 with LF line ends.
// A change is planned in Prepare against a snapshot of each file, and shown as a diff. Run takes new snapshots, refuses
// if they differ, and writes the text back in the file's own encoding and line ends.
package files

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/tool"
)

// New returns the tools of one session. They share what it has seen of each file.
func New(w *tool.Workspace) []*tool.Tool {
	s := &session{Workspace: w, seen: map[string]digest{}, buffers: map[string]observation{}}
	return []*tool.Tool{s.readTool(), s.writeTool(), s.editTool(), s.patchTool()}
}

type session struct {
	*tool.Workspace

	// mu guards the maps, whose keys are real paths.
	mu sync.Mutex
	// seen is the text that the model last read or wrote.
	seen    map[string]digest
	buffers map[string]observation
}

type digest [sha256.Size]byte

func digestOf(text string) digest { return sha256.Sum256([]byte(text)) }

func (s *session) markSeen(f *snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.exists {
		s.seen[f.path.Real] = digestOf(f.text)
	} else {
		delete(s.seen, f.path.Real)
	}
}

// checkSeen fails if the model knows an older text of f. A file that it never read passes, as a resumed session has
// read files that this process has not.
func (s *session) checkSeen(f *snapshot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seen, ok := s.seen[f.path.Real]; ok && f.exists && seen != digestOf(f.text) {
		return fmt.Errorf("%s has changed since you read it: read it again, then redo the change", f.path.Short)
	}
	return nil
}

func spec(name, description, schema string) model.Tool {
	return model.Tool{Name: name, Description: description, Schema: json.RawMessage(schema)}
}
