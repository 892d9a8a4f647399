package alias

import (
	"slices"
	"strings"
)

// Match returns the one among a session's names that is surely meant by name, or "". It allows another letter case,
// other agents' ways to join a server's name to its tool's, and an MCP tool's name without its server's.
func Match(name string, names []string) string {
	if slices.Contains(names, name) {
		return name
	}
	name = withoutNamespace(name)
	if slices.Contains(names, name) {
		return name
	}
	wanted := snakeCase(name)
	if wanted == "" {
		return ""
	}
	unprefixed := strings.TrimPrefix(wanted, "mcp_")
	var same, prefixed, bare []string
	for _, candidate := range names {
		switch spelled := snakeCase(candidate); {
		case spelled == wanted:
			same = append(same, candidate)
		case spelled == unprefixed:
			prefixed = append(prefixed, candidate)
		case strings.HasSuffix(spelled, "_"+wanted) && Tool(candidate) != candidate:
			bare = append(bare, candidate)
		}
	}
	switch {
	case len(same) > 0:
		return only(same)
	case len(prefixed) > 0:
		return only(prefixed)
	}
	// One word must be the whole name of the tool: "file" does not mean fs_delete_file.
	found := only(bare)
	_, tool, _ := strings.Cut(found, "_")
	if !strings.Contains(wanted, "_") && snakeCase(tool) != wanted {
		return ""
	}
	return found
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
