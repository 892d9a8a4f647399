package alias

import (
	"slices"
	"strings"
)

// Candidate is a tool of the session. Server and ServerTool are empty for a built-in one.
type Candidate struct{ Name, Server, ServerTool string }

// Match returns the name of the one tool that is surely meant by name, or "". It allows another letter case, other
// agents' ways to join a server's name to its tool's, and an MCP tool's name without its server's.
//
// unlisted names the servers whose tools are not known, as when they have failed. A call that could be meant for one of
// them matches nothing, so that it never falls through to another server.
func Match(name string, tools []Candidate, unlisted []string) string {
	name = withoutNamespace(name)
	wanted := snakeCase(name)
	unprefixed := strings.TrimPrefix(wanted, "mcp_")
	var same, prefixed, bare []string
	for _, t := range tools {
		switch spelled := snakeCase(t.Name); {
		case t.Name == name:
			return name
		case spelled == wanted:
			same = append(same, t.Name)
		case spelled == unprefixed:
			prefixed = append(prefixed, t.Name)
		case t.Server != "" && snakeCase(t.ServerTool) == wanted:
			bare = append(bare, t.Name)
		}
	}
	namesServer := func(server string) bool {
		prefix := snakeCase(server) + "_"
		return strings.HasPrefix(wanted, prefix) || strings.HasPrefix(unprefixed, prefix)
	}
	switch {
	case wanted == "" || slices.ContainsFunc(unlisted, namesServer):
		return ""
	case len(same) > 0:
		return only(same)
	case len(prefixed) > 0:
		return only(prefixed)
	case len(unlisted) > 0:
		return ""
	}
	return only(bare)
}

func only(names []string) string {
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// snakeCase puts name in lower case, with one underscore for each run of separators.
func snakeCase(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("_-./: ", r) })
	return strings.Join(words, "_")
}
