package tool

import "context"

// Workspace is where a session's tools act. Its functions give the current state, since an attach can change it.
type Workspace struct {
	// Dir is the session's folder, against which relative paths resolve.
	Dir string
	// Home is the user's home folder, for paths that start with ~.
	Home string
	// Spill is the folder, made when first needed, that keeps outputs too long for the model. Reading it is allowed.
	Spill string
	// Editor returns the attached editor's access to files.
	Editor func() Editor
	// Secrets returns the values that are masked in every result. It may be nil.
	Secrets func() []string
	// Outside returns where a file really is that a confined command sees at a path. It may be nil.
	Outside func(path string) string
	// Commands records when the shell's commands ran.
	Commands Commands
}

// Editor reaches files through an editor, so that unsaved buffers count. A nil function is not offered.
type Editor struct {
	ReadFile  func(ctx context.Context, path string) (string, error)
	WriteFile func(ctx context.Context, path, content string) error
}
