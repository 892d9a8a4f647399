package alias

import (
	"bytes"
	"encoding/json"
)

// agentName translates the names of Claude Code's own subagents.
func agentName(value json.RawMessage) json.RawMessage {
	switch text(value) {
	case "general-purpose":
		return encode("general")
	case "Explore":
		return encode("explore")
	}
	return value
}

// translateTodo leaves an entry's other fields, such as its id and priority, which the tool ignores.
func translateTodo(o object) {
	o.rename("todos", "plan", "todo_list", "items", "tasks")
	o.dropIf("merge", "false")
	entries, ok := decodeList[object](o["todos"])
	if !ok {
		return
	}
	before := encode(entries)
	for _, entry := range entries {
		for _, name := range []string{"step", "title", "task", "text", "description"} {
			entry.rename("content", name)
		}
		switch fold(text(entry["status"])) {
		case "done", "complete":
			entry["status"] = encode("completed")
		case "todo", "notstarted":
			entry["status"] = encode("pending")
		case "inprogress", "in progress":
			entry["status"] = encode("in_progress")
		}
	}
	if after := encode(entries); !bytes.Equal(before, after) {
		o["todos"] = after
	}
}

func translateQuestion(o object) {
	o.hoist("questions")
	o.rename("options", "choices")
	o.drop("header", "id")
	options, _ := decodeList[struct{ Label, Description string }](o["options"])
	var labels []string
	for _, option := range options {
		switch {
		case option.Label == "":
			return
		case option.Description == "":
			labels = append(labels, option.Label)
		default:
			labels = append(labels, option.Label+": "+option.Description)
		}
	}
	if labels != nil {
		o["options"] = encode(labels)
	}
}
