package knowledge

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"bulkhead/internal/rule"
	"bulkhead/internal/textfmt"
)

// maxRights is how many tool switches, and how many rules, an agent may have.
const maxRights = 500

// rights translates what an agent's front matter says of tools and permissions. Whatever it cannot understand, it
// denies.
type rights struct {
	tools    map[string]bool
	rules    []rule.Rule
	problems []error
	overflow bool
}

// ourTools returns our names for a tool of Claude Code, opencode or Gemini CLI. The first is its action in rules.
func ourTools(name string) []string {
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		server, tool, _ := strings.Cut(rest, "__")
		return []string{server + "_" + cmp.Or(tool, "*")}
	}
	switch folded := textfmt.Fold(name); folded {
	case "read", "readfile", "readmanyfiles", "notebookread":
		return []string{"read"}
	case "write", "writefile":
		return []string{"write"}
	case "edit", "multiedit", "notebookedit", "replace", "patch", "applypatch":
		return []string{"edit", "apply_patch"}
	case "bash", "shell", "powershell", "runshellcommand":
		return []string{"bash", "job"}
	case "bashoutput", "killshell", "killbash":
		return []string{"job"}
	case "grep", "grepsearch", "searchfilecontent":
		return []string{"grep"}
	case "glob", "ls", "list", "listdirectory":
		return []string{"glob"}
	case "fetch", "webfetch":
		return []string{"fetch"}
	case "task", "agent", "subagent", "invokeagent":
		return []string{"task"}
	case "todo", "todowrite", "todoread", "writetodos":
		return []string{"todo"}
	case "question", "askuserquestion", "askuser":
		return []string{"question"}
	case "skill", "activateskill":
		return []string{"skill"}
	case "all":
		return []string{"*"}
	}
	return []string{name}
}

func (r *rights) set(tool string, on bool) {
	if r.tools == nil {
		r.tools = map[string]bool{}
	}
	names := ourTools(tool)
	switch name := names[0]; {
	case !on && name == "write":
		names = append(names, "apply_patch") // it makes files too
	case on && strings.Contains(name, "_"):
		names = append(names, "execute") // a server in code mode is reached through it
	}
	for _, name := range names {
		r.checkLimit(len(r.tools))
		if !r.overflow {
			r.tools[name] = on
		}
	}
}

func (r *rights) add(tool, resource string, effect rule.Effect) {
	action := ourTools(tool)[0]
	switch action {
	case "write":
		action = "edit"
	case "":
		r.problems = append(r.problems, errors.New("a rule names no tool, so it denies all"))
		action = "*"
		resource = ""
		effect = rule.Deny
	}
	if resource == "*" {
		resource = ""
	}
	// Claude Code's "git diff:*" is the command with any arguments or none.
	if prefix, ok := strings.CutSuffix(resource, ":*"); ok && action == "bash" {
		r.add(tool, strings.TrimRight(prefix, ":*"), effect)
		resource = prefix + " *"
	}
	if host, ok := strings.CutPrefix(resource, "domain:"); ok && action == "fetch" {
		resource = "*://" + host + "/*"
	}
	r.checkLimit(len(r.rules))
	if !r.overflow {
		r.rules = append(r.rules, rule.Rule{Action: action, Resource: resource, Effect: effect})
	}
}

// checkLimit sets overflow if count leaves no room for more. The agent then gets no tools, since what is cut off may be
// a restriction.
func (r *rights) checkLimit(count int) {
	if count >= maxRights && !r.overflow {
		r.overflow = true
		r.tools = map[string]bool{"*": false}
		r.problems = append(r.problems, fmt.Errorf("it has more than %d tools or rules, so the agent gets no tools", maxRights))
	}
}

// cutScope splits "Bash(git diff:*)".
func cutScope(entry string) (tool, resource string) {
	tool, resource, _ = strings.Cut(strings.Trim(entry, `"'[]`), "(")
	return strings.TrimSpace(tool), strings.TrimSpace(strings.TrimSuffix(resource, ")"))
}

// readTools takes opencode's switches, or the others' list of the only tools to keep.
func (r *rights) readTools(n node) {
	if n.empty() {
		return
	}
	if n.fields != nil {
		for _, f := range n.fields {
			r.set(f.key, f.value.isTrue())
		}
		return
	}
	r.set("*", false)
	narrowed := map[string]bool{}
	for _, entry := range n.list() {
		tool, resource := cutScope(entry)
		r.set(tool, true)
		r.keepGeminiMCP(tool)
		if resource == "" {
			continue
		}
		if !narrowed[tool] {
			narrowed[tool] = true
			r.add(tool, "", rule.Deny)
		}
		r.add(tool, resource, rule.Ask)
	}
}

// keepGeminiMCP reads Gemini CLI's mcp_SERVER_TOOL, and its mcp_* for the tools of all servers.
func (r *rights) keepGeminiMCP(tool string) {
	name, ok := strings.CutPrefix(tool, "mcp_")
	if name == "*" {
		name = "*_*"
	}
	if !ok || name == "" || name[0] == '_' || !strings.Contains(name, "_") {
		return
	}
	r.checkLimit(len(r.tools))
	if r.overflow {
		return
	}
	r.tools[name] = true
	// apply_patch is the one built-in tool whose name a pattern for a server's tools can match.
	if _, named := r.tools["apply_patch"]; !named && rule.Match(name, "apply_patch") {
		r.tools["apply_patch"] = false
	}
}

func (r *rights) readDisallowed(n node) {
	for _, entry := range n.list() {
		if tool, resource := cutScope(entry); resource == "" {
			r.set(tool, false)
		} else {
			r.add(tool, resource, rule.Deny)
		}
	}
}

// readPermissions takes our list of rules, or opencode's effects by tool and then by pattern.
func (r *rights) readPermissions(n node) {
	if n.items == nil && n.fields == nil && n.text != "" {
		r.add("*", "", r.effect(n))
	}
	for _, item := range n.items {
		action, resource := item.get("action"), item.get("resource")
		known := 2
		if !resource.empty() {
			known++
		}
		if action.empty() || len(item.fields) != known {
			r.problems = append(r.problems, fmt.Errorf("the rule %q is not made of action, resource and effect, so it denies", oneLine(item.text, maxName)))
			r.add(cmp.Or(action.word(), "*"), "", rule.Deny)
			continue
		}
		r.add(action.word(), resource.word(), r.effect(item.get("effect")))
	}
	for _, tool := range n.fields {
		if equalsAnyFold(tool.key, "allow", "ask", "deny") { // the lists of Claude Code's settings
			for _, entry := range tool.value.list() {
				name, resource := cutScope(entry)
				r.add(name, resource, rule.Effect(strings.ToLower(tool.key)))
			}
			continue
		}
		if tool.value.fields == nil {
			r.add(tool.key, "", r.effect(tool.value))
		}
		for _, pattern := range tool.value.fields {
			r.add(tool.key, pattern.key, r.effect(pattern.value))
		}
	}
}

func (r *rights) effect(n node) rule.Effect {
	if word := strings.ToLower(n.word()); equalsAnyFold(word, "allow", "ask", "deny") {
		return rule.Effect(word)
	}
	r.problems = append(r.problems, fmt.Errorf("the effect %q is not allow, ask or deny, so it denies", oneLine(n.text, maxName)))
	return rule.Deny
}
