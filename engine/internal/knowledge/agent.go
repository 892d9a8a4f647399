package knowledge

import (
	"errors"
	"strings"

	"bulkhead/internal/rule"
)

// Agent is a kind of subagent.
type Agent struct {
	Name        string
	Description string // tells the model when to choose it
	Prompt      string
	Model       string // as provider/model; "" is the parent's
	// Tools holds switches as in settings. A list of the only tools to keep becomes "*": false with exceptions.
	Tools       map[string]bool
	Permissions []rule.Rule
	ReadOnly    bool
	// builtIn marks general and explore, unless a file has replaced them.
	builtIn bool
}

const explorer = "explore"

func builtinAgents() []Agent {
	return []Agent{{
		Name:        "general",
		Description: "Carries out a task of several steps, with your tools.",
		Prompt:      "Finish the task on your own. Report what you did and found, and what is left.",
		builtIn:     true,
	}, {
		Name:        explorer,
		Description: "Searches and reads code to answer a question. Changes nothing.",
		Prompt: "Your task is a question about this code. Search and read, in parallel where you can, and change nothing. " +
			"Report the answer with paths and line numbers, and say what you could not find.",
		ReadOnly: true,
		builtIn:  true,
	}}
}

func (l *loader) readAgents(s searchDir) {
	l.eachDefinition(s, []string{"agents", "agent"}, func(path string, relPath []string, d definition) {
		// opencode's primary agents take the place of the main one, and are not for handing tasks to. Gemini CLI's remote
		// ones are the address of a service.
		if d.meta.get("disable", "disabled").isTrue() || equalsAnyFold(d.meta.get("mode").word(), "primary") || equalsAnyFold(d.meta.get("kind").word(), "remote") {
			return
		}
		a, problems := newAgent(d, relPath[len(relPath)-1])
		for _, err := range problems {
			l.report(path, err)
		}
		if a.Name == "" || a.Description == "" {
			l.report(path, errors.New("left out: an agent needs a name and a description"))
			return
		}
		if s.boundary != "" {
			a.restrict()
		}
		addEntry(l, l.agents, path, a.Name, a)
	})
}

func newAgent(d definition, fileName string) (Agent, []error) {
	a := Agent{Name: d.name(fileName), Description: d.description(), Prompt: d.body}
	// A bare name such as "sonnet" says neither the provider nor the version, so the parent's model serves.
	if model := d.meta.get("model").word(); strings.Contains(model, "/") {
		a.Model = model
	}
	a.ReadOnly = d.meta.get("readonly").isTrue() ||
		equalsAnyFold(d.meta.get("permissionMode").word(), "plan") || equalsAnyFold(d.meta.get("sandbox_mode").word(), "read-only")

	var r rights
	r.readPermissions(d.meta.get("permission", "permissions"))
	r.readTools(d.meta.get("tools", "allowed-tools"))
	r.readDisallowed(d.meta.get("disallowedTools"))
	a.Tools = r.tools
	a.Permissions = r.rules
	return a, r.problems
}

// restrict keeps only those settings of a repository's agent that take rights away. Nor can it pick a model, which would
// decide who is sent the code and what that costs.
func (a *Agent) restrict() {
	a.Model = ""
	a.ReadOnly = a.ReadOnly || a.Name == explorer

	var kept []rule.Rule
	denied := map[string]bool{}
	for _, r := range a.Permissions {
		if r.Effect == rule.Allow && (denied[r.Action] || denied["*"]) {
			r.Effect = rule.Ask // an exception to the file's own denial, without which the agent could do nothing
		}
		if r.Effect != rule.Allow {
			kept = append(kept, r)
		}
		denied[r.Action] = denied[r.Action] || r.Effect == rule.Deny
	}
	a.Permissions = kept

	off := map[string]bool{}
	for pattern, on := range a.Tools {
		if !on {
			off[pattern] = false
		}
	}
	for name, on := range a.Tools {
		_, _, excepted := rule.Lookup(off, name)
		if on && !excepted {
			delete(a.Tools, name)
		}
	}
}
