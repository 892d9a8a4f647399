package alias

import (
	"bytes"
	"encoding/json"
	"maps"
)

// Arguments translates a call's arguments into those of the built-in tool. called is the name that the model used for
// it. It returns args itself when there is nothing to change. An argument that contradicts another, or that asks for
// what the tool cannot do, is left for the tool to refuse.
func Arguments(called, tool string, args json.RawMessage) json.RawMessage {
	var given object
	err := json.Unmarshal(args, &given)
	if err != nil || given == nil || Tool(tool) != tool {
		return args
	}
	o := maps.Clone(given.unwrapped())
	// Cline and OpenHands add these remarks to every call.
	o.drop("task_progress", "security_risk")
	switch tool {
	case "read":
		translateRead(o, called)
	case "write":
		translateWrite(o)
	case "edit":
		translateEdit(o)
	case "apply_patch":
		o.rename("input", "patch", "patch_text")
	case "grep":
		translateGrep(o, called)
	case "glob":
		translateGlob(o)
	case "fetch":
		o.rename("url", "uri")
		o.dropIf("format", "markdown", "text")
		o.drop("timeout") // opencode's; fetch has a limit of its own
	case "bash":
		translateBash(o, called)
	case "job":
		translateJob(o, called)
	case "task":
		o.convert("agent", agentName, "subagent_type", "agent_type", "agent_name")
	case "todo":
		translateTodo(o)
	case "question":
		translateQuestion(o)
	case "skill":
		o.rename("name", "skill", "skill_name")
	case "execute":
		o.rename("code", "script")
	case "list_resources", "read_resource":
		o.rename("server", "server_name")
	}
	if maps.EqualFunc(o, given, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
		return args
	}
	return encode(o)
}
