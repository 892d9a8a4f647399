package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/toolset"
	"bulkhead/engine/internal/window"
	"bulkhead/internal/budget"
	"bulkhead/internal/textfmt"
)

// invocation is one tool call on the path that all take: resolve, prepare, decide, ask, run, bound, record. It is also the
// tool.Runtime of that call: see runtime.go.
type invocation struct {
	s    *Session
	turn *turn // nil for a host's call
	// source and allowance are set for the model's own calls, whose results go into the history.
	source    *model.Part
	allowance *window.Allowance
	// outer is the execute call, if a script makes this one.
	outer *invocation
	// hostTool, if set, is called whether or not the session has it. It is how a host reads a resource.
	hostTool *tool.Tool
	// announced, if set, is called whenever an event about the call is in the journal.
	announced func()

	// message, if set, goes with each question about the call.
	message string

	call   *tool.Call
	placed placement
	policy *permission.Policy // as it was when the call was permitted

	mu       sync.Mutex // guards all below
	shown    ToolCall
	ids      map[*Session]string // the call's id in each journal that has announced it
	streamed int
	unasked  bool
	ended    bool
}

// invoke calls the tool of that name. A failure or a refusal is both the error and, in words for the model, the result.
func (v *invocation) invoke(ctx context.Context, name string, args json.RawMessage) (tool.Result, error) {
	// Masking and storing a large answer take more memory than reading it did.
	ctx, release := budget.Hold(ctx)
	defer release()
	v.shown = ToolCall{Name: name, Title: name, Kind: string(tool.KindOther), Input: args}
	result, err := v.attempt(ctx, name, args)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%w: the call was stopped before it finished, and may have taken effect in part", ctx.Err())
	}
	if err != nil {
		result = tool.Result{Content: append(result.Content, model.Text(err.Error())), IsError: true}
	}
	return v.recordResult(ctx, result), err
}

func (v *invocation) attempt(ctx context.Context, name string, args json.RawMessage) (result tool.Result, err error) {
	defer v.s.engine.recoverPanic(&err)
	v.s.views.ReloadSettings()
	entry, err := v.resolve(name)
	if err != nil {
		return result, err
	}
	v.shown.Kind, v.shown.Server = string(entry.Tool.Kind), entry.Server
	if v.source != nil && v.source.BadArgs != "" {
		return result, fmt.Errorf("the arguments were not a JSON object, so nothing was run. Send them again. They began: %s",
			tool.Head(v.s.views.Mask(v.source.BadArgs), 200))
	}
	v.call, err = entry.Tool.Prepare(ctx, args)
	if err != nil {
		return result, err
	}
	v.describe()
	if err := v.checkMasks(); err != nil {
		return result, err
	}
	v.policy, err = v.permit(ctx, v.shown, v.call.Needs)
	if err != nil {
		return result, err
	}
	if _, err := v.resolve(name); err != nil { // it may have been taken away while the user was asked
		return result, err
	}
	// A call that is not recorded must not run: after a crash nobody would know that it had.
	if err := v.recordStart(); err != nil {
		return result, err
	}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	result, err = v.runRecorded(ctx)
	if err == nil && v.turn != nil {
		v.turn.touched(v.call.Locations)
	}
	return result, err
}

// resolve finds a tool that this caller may use.
func (v *invocation) resolve(name string) (*toolset.Entry, error) {
	switch {
	case v.hostTool != nil:
		return &toolset.Entry{Tool: v.hostTool}, nil
	case v.turn == nil:
		return v.s.tools.Current().ForHost(name)
	}
	return v.s.tools.Current().ForModel(name)
}

// checkMasks refuses an edit that would overwrite a secret with the mask that the model was shown for it.
func (v *invocation) checkMasks() error {
	for _, d := range v.call.Diffs {
		if d.Old != nil && strings.Count(d.New, textfmt.Hidden) > strings.Count(*d.Old, textfmt.Hidden) && v.s.views.Mask(*d.Old) != *d.Old {
			return fmt.Errorf("%s holds a secret that you see as %s, and this would overwrite it: edit only the lines around it", d.Path, textfmt.Hidden)
		}
	}
	return nil
}

// bound makes a result fit for the model and the journal: its text masked and cut to size, its media scaled.
func (v *invocation) bound(ctx context.Context, result tool.Result) tool.Result {
	var texts []string
	var media []model.Part
	for _, p := range result.Content {
		if p.Kind == model.KindMedia {
			p = newConverter(v.s).fitMedia(ctx, p)
		}
		if p.Kind == model.KindMedia {
			media = append(media, p)
		} else if p.Text != "" {
			texts = append(texts, p.Text)
		}
	}
	whole := v.s.views.Mask(strings.ToValidUTF8(strings.Join(texts, "\n"), "\uFFFD"))
	limit := min(len(whole), tool.MaxOutput)
	if v.allowance != nil {
		limit = v.allowance.Take(limit)
	}
	var text string
	switch {
	case limit < len(whole) && result.Shorten != nil:
		text = v.s.views.Mask(strings.ToValidUTF8(result.Shorten(limit), "\uFFFD"))
	case limit < min(len(whole), tool.MaxOutput):
		text = textfmt.Clip(whole, limit) + "\n[Too long for your context: ask for less at a time." + v.s.workspace.Keep("output-*.txt", []byte(whole)) + "]"
	default:
		text = v.s.workspace.Bound(whole)
	}
	if strings.TrimSpace(text) == "" && len(media) == 0 {
		text = "(no output)"
	}
	result.Content = media
	if strings.TrimSpace(text) != "" {
		result.Content = append([]model.Part{model.Text(text)}, media...)
	}
	return result
}
