// Package question holds the tool with which a model asks the user something, in a form.
package question

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfmt"
)

// maxTitle is in characters.
const maxTitle = 500

// Runtime is what the tool needs of the engine.
type Runtime interface {
	// AskForm returns the values that the user entered, or nil if they declined.
	AskForm(ctx context.Context, message string, schema json.RawMessage) (values json.RawMessage, err error)
}

type arguments struct {
	Question string   `json:"question"`
	Options  []string `json:"options"`
}

// New returns the question tool.
func New(w *tool.Workspace) *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("question", "Asks the user a question that only they can decide. They can always answer in their own words.",
			`{"type":"object","properties":{"question":{"type":"string"},"options":{"type":"array","items":{"type":"string"}}},"required":["question"]}`),
		Kind: tool.KindOther,
		Unavailable: func(in tool.Situation) string {
			if in.Depth > 0 {
				return "only the main agent asks questions"
			}
			return tool.Unless(in.Forms, "the client cannot show a form")
		},
		Prepare: tool.PrepareWith(func(args arguments) (*tool.Call, error) {
			if strings.TrimSpace(args.Question) == "" {
				return nil, errors.New("question is empty")
			}
			title, _ := textfmt.Line(w.Mask(args.Question), maxTitle)
			return &tool.Call{Title: title, Needs: tool.Harmless("question"), Run: tool.RunWith(args.ask)}, nil
		}),
	}
}

type formSchema struct {
	Type       string               `json:"type"`
	Properties map[string]formField `json:"properties"`
}

type formField struct {
	Type  string   `json:"type"`
	Title string   `json:"title"`
	Enum  []string `json:"enum,omitempty"`
}

func (args arguments) ask(ctx context.Context, r Runtime) (tool.Result, error) {
	fields := map[string]formField{"answer": {Type: "string", Title: "Answer", Enum: args.Options}}
	if len(args.Options) > 0 {
		fields["other"] = formField{Type: "string", Title: "Or in your own words"}
	}
	schema, err := json.Marshal(formSchema{"object", fields})
	if err != nil {
		return tool.Result{}, err
	}
	entered, err := r.AskForm(ctx, args.Question, schema)
	if err != nil {
		return tool.Result{}, err
	}
	var values struct{ Answer, Other string }
	_ = json.Unmarshal(entered, &values) // a form that was declined has none
	if text := strings.TrimSpace(values.Answer + "\n" + values.Other); text != "" {
		return tool.Text(prompts.Answered + text), nil
	}
	return tool.Text("The user gave no answer."), nil
}
