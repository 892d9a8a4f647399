// Package execute holds the tool that runs a model's script over the session's MCP tools. It needs no permission of its
// own: a script can do nothing but make calls, and each of those is judged.
package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/codemode"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/engine/internal/toolset"
	"bulkhead/internal/proc"
)

// Runtime is what the tool needs of the engine.
type Runtime interface {
	// CallNested makes a tool call from within this one. It is judged and recorded like any other, but its result is
	// not cut.
	CallNested(ctx context.Context, name string, args json.RawMessage) (tool.Result, error)
}

type arguments struct {
	Code string `json:"code"`
}

type executor struct {
	workspace *tool.Workspace
	keeper    *proc.Keeper
	tools     func() *toolset.Set
}

// New returns the execute tool. tools gives the session's present set.
func New(w *tool.Workspace, keeper *proc.Keeper, tools func() *toolset.Set) *tool.Tool {
	e := executor{w, keeper, tools}
	return &tool.Tool{
		Tool:            tool.Spec(codemode.ToolName, codemode.Description(), `{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`),
		Kind:            tool.KindOther,
		Unavailable:     func(in tool.Situation) string { return tool.Unless(in.ServerTools, "no MCP tool is available") },
		WorthDescribing: func(in tool.Situation) bool { return in.ScriptsNeeded },
		Prepare:         tool.PrepareWith(e.prepare),
	}
}

func (e executor) prepare(args arguments) (*tool.Call, error) {
	if strings.TrimSpace(args.Code) == "" {
		return nil, errors.New("code is empty: send the body of an async JavaScript function")
	}
	run := func(ctx context.Context, r Runtime) (tool.Result, error) {
		call := func(ctx context.Context, server, name string, args json.RawMessage) (json.RawMessage, error) {
			return e.call(ctx, r, server, name, args)
		}
		output, err := codemode.Run(ctx, e.keeper, codemode.Script{Code: args.Code, Tools: e.tools().Scriptable, Call: call})
		return tool.Text(output), err
	}
	return &tool.Call{Title: "Run a script", Needs: tool.Harmless(codemode.ToolName), Run: tool.RunWith(run)}, nil
}

// call makes one of the script's calls. It masks the outcome before the script has it, since a script could hand a secret
// on in a form that no mask finds.
func (e executor) call(ctx context.Context, r Runtime, server, name string, args json.RawMessage) (json.RawMessage, error) {
	entry := e.tools().OfServer(server, name)
	if entry == nil {
		return nil, fmt.Errorf("the server %q has no tool %q", server, name)
	}
	result, err := r.CallNested(ctx, entry.Name, mcptool.Coerce(entry.InputSchema, args))
	if err != nil {
		return nil, errors.New(e.workspace.Mask(err.Error()))
	}
	text := e.workspace.Mask(model.JoinText(e.withoutMedia(result.Content)))
	if result.IsError {
		return nil, errors.New(text)
	}
	var whole struct {
		Structured json.RawMessage `json:"structuredContent"`
	}
	_ = json.Unmarshal([]byte(e.workspace.Mask(string(result.Raw))), &whole) // without it, the text serves
	return codemode.Value(whole.Structured, text), nil
}

// withoutMedia saves each image or sound, which a script cannot use, and puts a line about it in its place.
func (e executor) withoutMedia(parts []model.Part) []model.Part {
	parts = slices.Clone(parts)
	for i, p := range parts {
		if p.Kind == model.KindMedia {
			parts[i] = model.Text(fmt.Sprintf("[%s, %d bytes]%s", p.MIME, len(p.Data), e.workspace.Keep("attachment-*", p.Data)))
		}
	}
	return parts
}
