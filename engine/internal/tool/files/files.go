// Package files holds the tools that read and change files: read, write, edit and apply_patch.
//
// The tools work on text as the user sees it: the editor's buffer where that is the newer, in UTF-8 with LF line ends.
// A change is planned in Prepare against a snapshot of each file, and shown as a diff. Run takes new snapshots, refuses
// if they differ, and writes the text back in the file's own encoding and line ends. An encoding that has no byte order
// mark is not guessed: multibyte.go keeps a change from splitting a character in any such encoding.
package files

import (
	"sync"

	"bulkhead/engine/internal/tool"
)

// New returns the tools of one session. They share what it has seen of each file.
func New(w *tool.Workspace) []*tool.Tool {
	s := &session{
		Workspace: w, seen: map[string]digest{}, buffers: map[string]observation{},
		refused: map[string]digest{}, edits: map[string]pastEdit{},
	}
	return []*tool.Tool{s.readTool(), s.writeTool(), s.editTool(), s.patchTool()}
}

type session struct {
	*tool.Workspace

	// mu guards the maps, whose keys are real paths.
	mu sync.Mutex
	// seen is the text that the model last read or wrote.
	seen    map[string]digest
	buffers map[string]observation
	// refused is the text that was last refused because it seemed to have line numbers.
	refused map[string]digest
	// edits is the edit that was last planned.
	edits map[string]pastEdit
}
