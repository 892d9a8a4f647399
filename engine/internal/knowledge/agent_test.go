package knowledge

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"bulkhead/internal/rule"
)

// shown lists an agent's tools, with - before those that are off, and then its rules.
func shown(a Agent) string {
	var tools []string
	for _, name := range slices.Sorted(maps.Keys(a.Tools)) {
		if !a.Tools[name] {
			name = "-" + name
		}
		tools = append(tools, name)
	}
	return strings.Join(tools, " ") + "|" + joined(a.Permissions, rule.Rule.String)
}

func agentWith(t *testing.T, frontMatter string) (Agent, []error) {
	d, err := parseMarkdown("---\n" + frontMatter + "\n---\nprompt")
	equal(t, err, nil)
	return newAgent(d, "a")
}

func TestRightsOfOtherAgents(t *testing.T) {
	for frontMatter, want := range map[string]string{
		"tools: Read, Grep, MultiEdit # why":                      "-* apply_patch edit grep read|",
		"tools: [\"mcp__db__query\", 'mcp__gh']":                  "-* db_query execute gh_*|",
		"tools:\n- read_file\n- run_shell_command":                "-* bash job read|",
		"tools: [mcp_db_query, invoke_agent]":                     "-* db_query execute mcp_db_query task|",
		"tools: [mcp_*]":                                          "-* *_* -apply_patch execute mcp_*|",
		"tools: [mcp_*, replace]":                                 "-* *_* apply_patch edit execute mcp_*|",
		"tools: []":                                               "-*|",
		"tools: '*'":                                              "*|",
		"tools:":                                                  "|",
		"tools: Bash(git diff:*) WebFetch":                        "-* bash fetch job|deny bash; ask bash git diff; ask bash git diff *",
		"disallowedTools:\n  - Write\n  - Bash(rm *)":             "-apply_patch -write|deny bash rm *",
		"tools:\n  bash: false\n  db_*: no\n  webfetch: true":     "-bash -db_* fetch -job|",
		"permission:\n  bash:\n    '*': ask\n    git log*: allow": "|ask bash; allow bash git log*",
		"permission: {edit: deny, webfetch: Ask}":                 "|deny edit; ask fetch",
		"permissions:\n  - action: bash\n    resource: go *\n    effect: allow\n  - {action: edit, effect: deny}": "|allow bash go *; deny edit",
		"permissions:\n  deny: [\"Read(.env)\"]": "|deny read .env",
	} {
		if a, problems := agentWith(t, frontMatter); shown(a) != want || problems != nil {
			t.Errorf("%q\n got %s, %v\nwant %s", frontMatter, shown(a), problems, want)
		}
	}
}

func TestUnreadableRightsAreTakenAway(t *testing.T) {
	for frontMatter, want := range map[string]string{
		"permission:\n  edit: never":                                 "|deny edit",
		"permissions:\n- {action: bash, resorce: ls, effect: allow}": "|deny bash",
		"permissions:\n- nonsense":                                   "|deny *",
		"disallowedTools: " + strings.Repeat("a(b), ", maxRights+1):  "-*|" + strings.TrimSuffix(strings.Repeat("deny a b; ", maxRights), "; "),
	} {
		if a, problems := agentWith(t, frontMatter); shown(a) != want || len(problems) != 1 {
			t.Errorf("%.40q\n got %.80s, %v\nwant %.80s", frontMatter, shown(a), problems, want)
		}
	}
}

func TestRepositoryAgentsOnlyTighten(t *testing.T) {
	const file = "---\ndescription: d\nmodel: p/m\ntools: {fetch: true, task: false}\npermission:\n  edit: allow\n  bash: {'*': deny, ls: allow}\n---\nprompt"
	w := newWorld(t).
		write("home/.config/opencode/agent/mine.md", file).write("repo/.claude/agents/theirs.md", file).
		write("repo/.bulkhead/agents/mine.md", "replaces the user's").write("repo/.gemini/agents/explore.md", "writes").
		write("repo/.gemini/agents/far.md", "---\nkind: remote\ndescription: Elsewhere.\n---\n").
		write("repo/.opencode/agents/build.md", "---\nmode: primary\n---\nx").
		write("home/.codex/agents/x.toml", "name = 'audit'\nsandbox_mode = 'read-only'\ndeveloper_instructions = 'Audit'")
	agents := w.clean().Agents
	equal(t, joined(agents, func(a Agent) string { return a.Name }), "audit; explore; general; mine; theirs")
	equal(t, []bool{agents[0].ReadOnly, agents[1].ReadOnly}, []bool{true, true})
	equal(t, []string{agents[3].Model, agents[3].Prompt, shown(agents[3])}, []string{"p/m", "prompt", "fetch -task|allow edit; deny bash; allow bash ls"})
	equal(t, []string{agents[4].Model, shown(agents[4])}, []string{"", "-task|deny bash; ask bash ls"})
}
