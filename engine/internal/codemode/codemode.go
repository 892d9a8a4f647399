// Package codemode runs a model's JavaScript, which calls MCP tools and returns only what the model needs.
//
// A script runs in goja, in a child process: this same binary, which an init function turns into a runner. It is given
// no files, network or environment, and whatever it does to its memory or its processor ends with that process. Each
// tool call travels back over a pipe to Script.Call, so the caller decides and records it like any other.
//
// run.go is the parent's half and runner.go the child's; compile.go makes a function of the script, and prelude.js its
// globals. index.go, search.go and signature.go describe tools to the model.
package codemode

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
	"strings"
)

// Tool is a tool that a script can call.
type Tool struct {
	Server, Name, Description string
	InputSchema, OutputSchema json.RawMessage
}

// Script is a script and what it may reach.
type Script struct {
	// Code is the body of an async function. If it ends in an expression, that is its result.
	Code  string
	Tools []Tool
	// Call runs one tool call; its error is thrown in the script. Calls are concurrent, and have all returned when Run
	// does.
	Call func(ctx context.Context, server, name string, args json.RawMessage) (json.RawMessage, error)
}

// ToolName is what the model calls the tool that runs a script.
const ToolName = "execute"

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
		return quoteLargeIntegers(structured)
	}
	trimmed := strings.TrimSpace(text)
	if json.Valid([]byte(trimmed)) {
		return quoteLargeIntegers([]byte(trimmed))
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// quoteLargeIntegers turns into strings the integers in valid JSON that JavaScript would round: a rounded id names
// something else.
func quoteLargeIntegers(value []byte) json.RawMessage {
	const exact = 1<<53 - 1
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var kept []byte
	for done := 0; ; {
		token, err := decoder.Token()
		if err != nil {
			return append(kept, value[done:]...)
		}
		number, ok := token.(json.Number)
		if !ok || strings.ContainsAny(string(number), ".eE") {
			continue
		}
		if n, err := strconv.ParseInt(string(number), 10, 64); err == nil && -exact <= n && n <= exact {
			continue
		}
		end := int(decoder.InputOffset())
		kept = append(kept, value[done:end-len(number)]...)
		kept = strconv.AppendQuote(kept, string(number))
		done = end
	}
}
