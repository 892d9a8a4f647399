package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/execute"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/engine/internal/tool/plan"
	"bulkhead/engine/internal/tool/question"
	"bulkhead/engine/internal/tool/resource"
	"bulkhead/engine/internal/tool/shell"
	"bulkhead/engine/internal/tool/task"
	"bulkhead/mcpsession"
)

// An invocation has what each tool asks of the engine. Its exported methods are all that a tool can reach.
var (
	_ tool.Runtime     = (*invocation)(nil)
	_ execute.Runtime  = (*invocation)(nil)
	_ mcptool.Runtime  = (*invocation)(nil)
	_ plan.Runtime     = (*invocation)(nil)
	_ question.Runtime = (*invocation)(nil)
	_ resource.Runtime = (*invocation)(nil)
	_ shell.Runtime    = (*invocation)(nil)
	_ task.Runtime     = (*invocation)(nil)
)

func (v *invocation) Allowed(need permission.Need) bool { return v.policy.Within(need) }

func (v *invocation) Authorize(ctx context.Context, title string, needs ...permission.Need) error {
	v.mu.Lock()
	call := v.shown
	v.mu.Unlock()
	call.Title = title
	_, err := v.permit(ctx, call, needs)
	return err
}

func (v *invocation) CallNested(ctx context.Context, name string, args json.RawMessage) (tool.Result, error) {
	inner := &invocation{s: v.s, turn: v.turn, outer: v}
	return inner.invoke(ctx, name, args)
}

func (v *invocation) CallServer(ctx context.Context, server mcptool.Server, name string, args json.RawMessage) (*mcpsession.ToolResult, error) {
	defer v.s.main.servers.warnOfGuards()
	return v.s.servers.scope.CallTool(ctx, server.Name, name, args, v.caller(server))
}

func (v *invocation) ReadResource(ctx context.Context, server mcptool.Server, uri string) (*mcpsession.ResourceResult, error) {
	return v.s.servers.scope.ReadResource(ctx, server.Name, uri, v.caller(server))
}

// caller routes what a server sends during the call to this call, and to this session's user.
func (v *invocation) caller(server mcptool.Server) mcpsession.Caller {
	e := &elicitor{client: v.s.client, mask: v.s.views.Mask, inTurn: v.turn != nil, ask: v.ask}
	c := e.caller(server)
	c.Progress = func(p mcpsession.Progress) { v.Output(v.s.views.Mask(mcptool.Progress(p))) }
	return c
}

func (v *invocation) AskForm(ctx context.Context, message string, schema json.RawMessage) (json.RawMessage, error) {
	answer, err := v.ask(ctx, Request{Kind: RequestForm, Message: message, Schema: schema})
	return answer.Content, err
}

func (v *invocation) ReviewPlan(ctx context.Context, text string) (plan.Verdict, error) {
	if !v.s.client.abilities().Permissions {
		return plan.NobodyToAsk, nil
	}
	answer, err := v.ask(ctx, Request{Kind: RequestPermission, Message: text, Call: &v.shown, Options: []Option{
		{AllowOnce, "Yes, and ask before each edit"},
		{AllowAlways, "Yes, and accept edits"},
		{RejectOnce, "No, keep planning"},
	}})
	switch answer.Choice {
	case AllowOnce:
		return plan.Approved, err
	case AllowAlways:
		return plan.ApprovedWithEdits, err
	}
	return plan.Rejected, err
}

func (v *invocation) SetMode(ctx context.Context, mode permission.Mode) error {
	return v.s.Configure(ctx, ConfigPatch{Mode: new(string(mode))})
}

func (v *invocation) RunSubagent(ctx context.Context, work task.Task) (answer string, err error) {
	s, agent := v.s, work.Agent
	o := CreateOptions{ParentID: s.id, Worktree: work.Worktree, Attachment: Attachment{AdditionalDirs: s.record.Choices().AdditionalDirs}}
	if agent.Model != "" {
		_, err := s.engine.openModel(ctx, s.project.Settings(), agent.Model, "")
		if err == nil {
			o.Config.Model = &agent.Model
		} else {
			v.Output(fmt.Sprintf("Using the session's model, since %s cannot be used: %v\n", agent.Model, err))
		}
	}
	definition := record.Agent{Prompt: agent.Prompt, Tools: agent.Tools, Permissions: agent.Permissions, ReadOnly: agent.ReadOnly}
	child, err := s.engine.create(ctx, o, definition, work.Title, v)
	if err != nil {
		return "", err
	}
	defer func() {
		_ = child.Close() // it fails only to store, which this session's next commit reports
		if report := child.place.report(); report != "" {
			answer += "\n\n[" + report + "]"
		}
	}()
	t, err := startTurn(ctx, child, []Block{Text(work.Prompt)})
	if err != nil {
		return "", err
	}
	unlink := context.AfterFunc(ctx, t.cancel)
	defer unlink()
	<-t.done
	if t.outcome.Reason != StopEndTurn {
		return t.answer, fmt.Errorf("the subagent did not finish: %s", cmp.Or(t.outcome.Error, string(t.outcome.Reason)))
	}
	return t.answer, nil
}
