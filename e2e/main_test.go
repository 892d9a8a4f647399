package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// JSON is a part of the settings, or a call's arguments.
type JSON = world.JSON

func newWorld(t *testing.T) *world.World {
	t.Helper()
	t.Parallel()
	return world.New(t)
}

func toolCall(name string, args JSON) scripted.ToolCall {
	data, err := json.Marshal(args)
	if err != nil {
		panic(err)
	}
	return scripted.ToolCall{Name: name, Args: string(data)}
}

func call(name string, args JSON) scripted.Reply { return calls(toolCall(name, args)) }

func calls(all ...scripted.ToolCall) scripted.Reply { return scripted.Reply{Calls: all} }

func bash(command string) scripted.Reply { return call("bash", JSON{"command": command}) }

// task is a call that hands steps to a subagent.
func task(w *world.World, agent string, steps ...scripted.Step) (scripted.ToolCall, *scripted.Script) {
	script := w.Model.Script(steps...)
	return toolCall("task", JSON{"description": "A part", "prompt": "Do a part. " + script.Tag, "agent": agent}), script
}

// resultOf returns the result that a script's model got for its nth step.
func resultOf(script *scripted.Script, n int) string {
	return world.Turn{Requests: script.Requests()}.Result(n).Text
}

func answer(ed *editor.Editor, kind string) {
	ed.OnPermission(func(editor.Permission) string { return kind })
}

func rules(triples ...string) (list []JSON) {
	for i := 0; i < len(triples); i += 3 {
		list = append(list, JSON{"effect": triples[i], "action": triples[i+1], "resource": triples[i+2]})
	}
	return list
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.3000s", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
