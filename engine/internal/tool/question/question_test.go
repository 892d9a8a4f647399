package question

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/tooltest"
)

type runtime struct {
	tool.Runtime
	entered, schema string
}

func (r *runtime) AskForm(_ context.Context, _ string, schema json.RawMessage) (json.RawMessage, error) {
	r.schema = string(schema)
	return json.RawMessage(r.entered), nil
}

func TestTheUserCanAlwaysAnswerFreely(t *testing.T) {
	for entered, want := range map[string]string{
		`{"answer":"tabs"}`: prompts.Answered + "tabs",
		`{"other":"both"}`:  prompts.Answered + "both",
		``:                  "The user gave no answer.",
	} {
		r := &runtime{entered: entered}
		got, err := tooltest.Call(t, New(&tool.Workspace{}), r, `{"question":"Which?","options":["tabs","spaces"]}`)
		if err != nil || got != want || !strings.Contains(r.schema, `"enum":["tabs","spaces"]`) || !strings.Contains(r.schema, `"other"`) {
			t.Errorf("%s: got %q, %v, for the form %s", entered, got, err, r.schema)
		}
	}
}
