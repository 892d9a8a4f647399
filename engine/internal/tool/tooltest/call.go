package tooltest

import (
	"encoding/json"
	"testing"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/tool"
)

// Call prepares a call of a tool that needs no folder, and runs it with r. It returns the result's text.
func Call(t testing.TB, called *tool.Tool, r tool.Runtime, args string) (string, error) {
	call, err := called.Prepare(t.Context(), json.RawMessage(args))
	if err != nil {
		return "", err
	}
	result, err := call.Run(t.Context(), r)
	return model.JoinText(result.Content), err
}
