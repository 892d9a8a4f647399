package tool

// Situation is what decides whether a session has a use for a tool.
type Situation struct {
	// Depth is 0 for the user's own session, 1 for its subagents, and 2 for theirs.
	Depth int
	// Planning says that the session is in plan mode.
	Planning bool
	// Patches says that the model is trained on apply_patch.
	Patches bool
	// Forms says that the client can show a form.
	Forms bool
	// Skills, Agents and Jobs say that the session has a skill, an agent that a file defines, or a background job.
	Skills, Agents, Jobs bool
	// ServerTools and Resources say that the model may use a tool, or a resource, of some MCP server.
	ServerTools, Resources bool
	// ScriptsNeeded says that the model can reach some MCP tools only through a script.
	ScriptsNeeded bool
	// Available reports whether the session has a tool that is listed before this one.
	Available func(name string) bool
	// SwitchedOn reports whether the user switched a tool on by its exact name.
	SwitchedOn func(name string) bool
}

// Unless returns reason when ok is false, and else "". It suits Tool.Unavailable.
func Unless(ok bool, reason string) string {
	if ok {
		return ""
	}
	return reason
}
