// Package tool says what a tool is, and holds what all tools share: the workspace that they act in, and the bound on
// their output. The built-in tools are in the folders below.
//
// A call has two halves. Prepare checks the arguments and says what the call would touch, changing nothing; the engine
// decides, asks if it must, and only then runs it.
package tool

import (
	"context"
	"encoding/json"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
)

// Kind tells an editor how to show a call.
type Kind string

// The kinds of call.
const (
	KindRead       Kind = "read"
	KindEdit       Kind = "edit"
	KindSearch     Kind = "search"
	KindExecute    Kind = "execute"
	KindFetch      Kind = "fetch"
	KindThink      Kind = "think"
	KindSwitchMode Kind = "switch_mode"
	KindOther      Kind = "other"
)

// Tool is something that a model can call.
type Tool struct {
	model.Tool
	Kind Kind
	// Action is what rules call this tool, when that is not its name.
	Action string
	// Parallel says that calls may run beside other parallel calls of their step.
	Parallel bool
	// Unavailable, if set, says why a session in that situation does not get the tool, or returns "".
	Unavailable func(Situation) string
	// WorthDescribing, if set, reports whether the definition deserves its tokens in a small context window. A tool that
	// is not described can still be called.
	WorthDescribing func(Situation) bool
	// Prepare checks args and describes the call. Its error goes to the model.
	Prepare func(ctx context.Context, args json.RawMessage) (*Call, error)
}

// Spec is what a model is told of a tool.
func Spec(name, description, schema string) model.Tool {
	return model.Tool{Name: name, Description: description, Schema: json.RawMessage(schema)}
}

// Call is a checked call that has not run yet.
type Call struct {
	Title     string
	Locations []Location
	Needs     []permission.Need
	// Command and Diffs are what a person must see to approve the call.
	Command string
	Diffs   []Diff
	// Sandbox is set for a command, which the engine may confine.
	Sandbox *SandboxRequest
	// Run does the work. Its error goes to the model.
	Run func(ctx context.Context, r Runtime) (Result, error)
}

// Runtime is what the engine offers to every running call; see RunWith for tools that need more. Its methods are safe for concurrent use until Run returns.
type Runtime interface {
	// Output shows more of the call's progress to the user. It is not sent to the model.
	Output(text string)
	// Authorize decides needs that came to light while running, and asks under title if it must.
	Authorize(ctx context.Context, title string, needs ...permission.Need) error
	// Allowed reports, without asking, whether the call may go on to something that lies within what it was permitted:
	// it is false for what a rule denies or asks about by name, and for guarded files such as .env.
	Allowed(need permission.Need) bool
}

// Result is what a call produced.
type Result struct {
	// Content is text and media for the model. The engine bounds the text.
	Content []model.Part
	IsError bool
	// Diffs are the changes as they were made.
	Diffs []Diff
	// ExitCode belongs to a command that ran to its end.
	ExitCode *int
	// Raw is an MCP server's whole result, for hosts.
	Raw json.RawMessage
	// Shorten, if set, returns the text in about limit bytes, for a result that exceeds its share of the context window.
	// Secrets are masked afterwards, so it must not cut inside one.
	Shorten func(limit int) string
	// Waiting says that the call waited on something that made progress, so that repeating the call is not a loop.
	Waiting bool
	// Unsaved has, by real path, the editor's unsaved text of each file that the call saved along with its own change.
	Unsaved map[string][]byte
	// Running is set if a command goes on after the call, and is closed when it has ended.
	Running <-chan struct{}
}

// Text returns a result that is only text.
func Text(text string) Result { return Result{Content: []model.Part{model.Text(text)}} }

// Location is a place in a file that a call concerns. Line counts from 1, and 0 means the whole file.
type Location struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}
