package v1

import (
	sdk "github.com/coder/acp-go-sdk"
)

// Client is what an editor can do, and how it behaves.
type Client struct {
	Capabilities
	Habits
}

// Capabilities is what an editor has advertised.
type Capabilities struct {
	ReadFile, WriteFile bool
	Forms, URLs         bool
	Notices             bool
	TerminalAuth        bool
	// CommandAuth is the older form of TerminalAuth, in which we name the command ourselves.
	CommandAuth bool
	// TerminalOutput and TerminalDelta are the two names under which editors take a command's live output.
	TerminalOutput, TerminalDelta bool
	ServerEvents                  bool
}

// ReadCapabilities follows the specification: a capability that is absent or malformed is unsupported.
func ReadCapabilities(c sdk.ClientCapabilities) Capabilities {
	isTrue := func(key string) bool { return string(c.Meta[key]) == "true" }
	var ours struct {
		ServerEvents bool `json:"serverEvents"`
	}
	_ = c.Meta.Get("bulkhead", &ours) // On an error, ours stays empty.
	return Capabilities{
		ReadFile:       c.Fs.ReadTextFile,
		WriteFile:      c.Fs.WriteTextFile,
		Forms:          c.Elicitation != nil && c.Elicitation.Form != nil,
		URLs:           c.Elicitation != nil && c.Elicitation.Url != nil,
		Notices:        c.Session != nil && c.Session.Notices != nil,
		TerminalAuth:   c.Auth.Terminal,
		CommandAuth:    isTrue("terminal-auth"),
		TerminalOutput: isTrue("terminal_output"),
		TerminalDelta:  isTrue("terminal_output_delta"),
		ServerEvents:   ours.ServerEvents,
	}
}

func (c Capabilities) terminals() bool { return c.TerminalOutput || c.TerminalDelta }
