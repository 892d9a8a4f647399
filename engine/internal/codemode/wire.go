package codemode

import (
	"encoding/json"
	"fmt"
	"time"
)

// The limits of a script.
const (
	// maxTime leaves out the time spent waiting for tool calls, and so for the user.
	maxTime     = 30 * time.Second
	maxMemory   = 512 << 20
	maxCalls    = 1000
	maxParallel = 16
	maxCode     = 1 << 20
	maxArgs     = 8 << 20
	maxOutput   = 1 << 20
	maxDepth    = 5000
)

// limits are those that the runner watches from outside the interpreter.
type limits struct {
	Time   time.Duration
	Memory uint64
}

func (l limits) outOfTime() string {
	return fmt.Sprintf("the script ran for more than %v, not counting tool calls", l.Time)
}

func (l limits) outOfMemory() string {
	return fmt.Sprintf("the script used more than %d MiB of memory", l.Memory>>20)
}

// startMessage is the first message to the runner. It has no schemas, so that a large catalog costs a script little.
type startMessage struct {
	Code   string
	Names  map[string][]string // tools by server
	Limits limits
}

type op string

const (
	opCall    op = "call"    // Server, Name and Args; answered by ID, at any time
	opSearch  op = "search"  // Text and Limit; the runner waits for the answer
	opSuggest op = "suggest" // a Server, or its Name, does not exist; the runner waits for the message to throw
	opPrint   op = "print"   // Text
	opReturn  op = "return"  // the last request of a script that succeeded
	opFail    op = "fail"    // the last of one that did not; Text says why
)

// request is a message from the runner.
type request struct {
	Op           op
	ID           int             `json:",omitempty"`
	Server, Name string          `json:",omitempty"`
	Args         json.RawMessage `json:",omitempty"`
	Text         string          `json:",omitempty"`
	Limit        int             `json:",omitempty"`
}

// response is any later message to the runner. Its ID is that of the call, or 0 for a search or a suggestion.
type response struct {
	ID     int
	Value  json.RawMessage `json:",omitempty"`
	Failed bool            `json:",omitempty"`
	Text   string          `json:",omitempty"`
}
