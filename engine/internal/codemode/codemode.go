// Package codemode runs a model's JavaScript, which calls MCP tools and returns only what the model needs.
//
// A script runs in goja, in a child process: this same binary, caught in an init function. It is given no files,
// network or environment, and whatever it does to its memory or its processor ends with that process. Each tool call
// travels back over a pipe to Script.Call, so the caller decides and records it like any other.
//
// run.go is the parent's half and runner.go the child's; prelude.js makes the script's globals. index.go, search.go and
// signature.go describe tools to the model.
package codemode

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
)

// Tool is a tool that a script can call.
type Tool struct {
	Server, Name, Description string
	InputSchema, OutputSchema json.RawMessage
}

// Script is a script and what it may reach.
type Script struct {
	// Code is the body of an async function.
	Code  string
	Tools []Tool
	// Call runs one tool call; its error is thrown in the script. Calls are concurrent, and have all returned when Run does.
	Call func(ctx context.Context, server, name string, args json.RawMessage) (json.RawMessage, error)
}

// Description tells a model how to write a script.
func Description() string {
	return "Run JavaScript that calls MCP tools. code is the body of an async function. " +
		"`await tools[server][tool](args)` gives the result (an object if it is JSON, else text) or throws; " +
		"Promise.all runs calls in parallel. `return search(\"keywords or a name\", limit?)` shows the matching tools' " +
		"typed signatures: use it before calling a tool whose arguments you do not know. " +
		"You see only what you return or console.log, so keep that small. " +
		"No files, network or imports, and no state between runs."
}

// Value returns what a script gets for a tool's result: its structured content, else its text parsed if that is JSON,
// else the text.
func Value(structured json.RawMessage, text string) json.RawMessage {
	if json.Valid(structured) && !bytes.Equal(bytes.TrimSpace(structured), []byte("null")) {
		return structured
	}
	trimmed := strings.TrimSpace(text)
	if json.Valid([]byte(trimmed)) && !losesDigits(trimmed) {
		return json.RawMessage(trimmed)
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// losesDigits reports whether text is a whole number, such as an id, too long for JavaScript to hold exactly.
func losesDigits(text string) bool {
	return len(text) > 15 && strings.Trim(text, "-0123456789") == ""
}
