package codemode

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Index describes tools in at most budget bytes. Each server gets a fair share, and fills it with the most that fits:
// signatures, or names, or some names and a count. The order of tools makes no difference.
func Index(tools []Tool, budget int) string {
	byServer := map[string][]Tool{}
	for _, t := range tools {
		byServer[t.Server] = append(byServer[t.Server], t)
	}
	servers := slices.Sorted(maps.Keys(byServer))

	// Each server first gets a line that counts its tools. The rest of the budget is then shared out.
	entries := map[string]string{}
	spare := budget
	for _, server := range servers {
		entries[server] = nameList(server, byServer[server], 0)
		spare -= len(entries[server])
	}
	if spare < 0 {
		return countsOnly(servers, entries, budget)
	}
	// Small servers go first, so that what they leave goes to the large ones.
	bySize := slices.Clone(servers)
	slices.SortStableFunc(bySize, func(a, b string) int { return cmp.Compare(len(byServer[a]), len(byServer[b])) })
	for i, server := range bySize {
		list := byServer[server]
		least := len(entries[server])
		slices.SortFunc(list, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
		share := least + spare/(len(bySize)-i)
		entries[server] = signatureList(list, share)
		if entries[server] == "" {
			entries[server] = nameList(server, list, share)
		}
		spare -= len(entries[server]) - least
	}
	var index strings.Builder
	for _, server := range servers {
		index.WriteString(entries[server])
	}
	return strings.TrimSuffix(index.String(), "\n")
}

// signatureList returns a line for each tool, or nothing if they do not fit.
func signatureList(tools []Tool, budget int) string {
	var list strings.Builder
	for _, t := range tools {
		list.WriteString(signature(t, false))
		if about := summary(t.Description, 100); about != "" {
			list.WriteString(" // " + about)
		}
		list.WriteByte('\n')
		if list.Len() > budget {
			return ""
		}
	}
	return list.String()
}

// nameList returns a line that counts a server's tools, and names as many as fit.
func nameList(server string, tools []Tool, budget int) string {
	const more = ", …\n"
	line := fmt.Appendf(nil, "tools%s (%d)", member(server), len(tools))
	for i, t := range tools {
		name := t.Name
		if !isIdentifier(name) {
			name = strconv.Quote(name)
		}
		if len(line)+len(", ")+len(name)+len(more) > budget {
			if i > 0 {
				return string(line) + more
			}
			break
		}
		separator := ", "
		if i == 0 {
			separator = ": "
		}
		line = append(line, separator+name...)
	}
	return string(line) + "\n"
}

func countsOnly(servers []string, entries map[string]string, budget int) string {
	const more = "… and more servers: use search"
	if budget < len(more) {
		return ""
	}
	var index strings.Builder
	for _, server := range servers {
		if index.Len()+len(entries[server])+len(more) > budget {
			break
		}
		index.WriteString(entries[server])
	}
	return index.String() + more
}
