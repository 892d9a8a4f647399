package acp

import (
	"encoding/json"

	sdk "github.com/coder/acp-go-sdk"
	"go.uber.org/zap"

	"bulkhead/internal/version"
)

// client is what the editor has said of itself. It is replaced whole, never changed.
type client struct {
	name                string
	readFile, writeFile bool
	forms, urls         bool
	notices             bool
	terminalAuth        bool
	// commandAuth is the older form of terminalAuth, in which we name the command ourselves.
	commandAuth bool
	// terminalOutput and terminalDelta are the two names under which editors take a command's live output.
	terminalOutput, terminalDelta bool
	serverEvents                  bool
	// showsIdleMessages is known of Zed and agent-shell. The others may hide a message that comes between turns.
	showsIdleMessages bool
	// rendersMarkdown, in messages and in the titles of calls, is known only of Zed too. Others would show the escapes.
	rendersMarkdown bool
	// hidesAuthErrors: Zed puts its own words in the place of a prompt's auth-required error.
	hidesAuthErrors bool
	// missesEarlyCommands: Zed can lose a list that comes right behind an attach's answer, and then refuses every command.
	missesEarlyCommands bool
}

func (c *client) terminals() bool { return c.terminalOutput || c.terminalDelta }

type initializeParams struct {
	ProtocolVersion    *uint16         `json:"protocolVersion"`
	ClientCapabilities json.RawMessage `json:"clientCapabilities"`
	ClientInfo         json.RawMessage `json:"clientInfo"`
}

// describe reads capabilities as the specification asks: one that is absent or malformed is unsupported.
func describe(capabilities []byte, name string) *client {
	at := func(path ...string) []byte {
		value := capabilities
		for _, step := range path {
			value = member(value, step)
		}
		return value
	}
	isTrue := func(path ...string) bool { return string(at(path...)) == "true" }
	isObject := func(path ...string) bool { value := at(path...); return len(value) > 0 && value[0] == '{' }
	// CodeCompanion reads from the disk but writes into the buffer, which loses unsaved changes and gains a blank line.
	files := name != codeCompanion
	return &client{
		name:                name,
		readFile:            files && isTrue("fs", "readTextFile"),
		writeFile:           files && isTrue("fs", "writeTextFile"),
		forms:               isObject("elicitation", "form"),
		urls:                isObject("elicitation", "url"),
		notices:             isObject("session", "notices"),
		terminalAuth:        isTrue("auth", "terminal"),
		commandAuth:         isTrue("_meta", "terminal-auth"),
		terminalOutput:      isTrue("_meta", "terminal_output"),
		terminalDelta:       isTrue("_meta", "terminal_output_delta"),
		serverEvents:        isTrue("_meta", "bulkhead", "serverEvents"),
		showsIdleMessages:   name == "zed" || name == agentShell,
		rendersMarkdown:     name == "zed",
		hidesAuthErrors:     name == "zed",
		missesEarlyCommands: name == "zed",
	}
}

// capabilities never varies, and as text it costs the first answer no reflection.
const capabilities = `{
	"loadSession": true,
	"promptCapabilities": {"image": true, "audio": false, "embeddedContext": true},
	"mcpCapabilities": {"http": true, "sse": true, "acp": true},
	"sessionCapabilities": {
		"list": {}, "resume": {}, "fork": {}, "close": {}, "delete": {}, "archive": {},
		"status": {}, "options": {}, "title": {}, "additionalDirectories": {}
	},
	"auth": {"status": {}, "logout": {}},
	"providers": {},
	"_meta": {"bulkhead": {"mcp": true, "tools": true, "serverEvents": true}}
}`

type initializeResult struct {
	ProtocolVersion   int                `json:"protocolVersion"`
	AgentInfo         sdk.Implementation `json:"agentInfo"`
	AgentCapabilities json.RawMessage    `json:"agentCapabilities"`
	AuthMethods       []sdk.AuthMethod   `json:"authMethods"`
	Meta              json.RawMessage    `json:"_meta"`
}

func (a *agent) initialize(_ *request, p initializeParams) (any, error) {
	if p.ProtocolVersion == nil {
		return nil, invalid(`initialize needs "protocolVersion". bulkhead speaks version %d.`, sdk.ProtocolVersionNumber)
	}
	name := unquote(member(p.ClientInfo, "name"))
	c := describe(p.ClientCapabilities, name)
	a.client.Store(c)
	a.log.Debug("initialized", zap.String("editor", name))
	return initializeResult{
		ProtocolVersion:   sdk.ProtocolVersionNumber,
		AgentInfo:         sdk.Implementation{Name: "bulkhead", Title: new("bulkhead"), Version: version.Number},
		AgentCapabilities: json.RawMessage(capabilities),
		AuthMethods:       authMethods(c),
		Meta:              json.RawMessage(`{"steering":{"supported":true}}`),
	}, nil
}
