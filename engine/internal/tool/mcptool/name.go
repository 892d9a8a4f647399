// Package mcptool fits what MCP servers offer to what a model takes: names for their tools, and parts for their results.
package mcptool

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const maxName = 64

// Ref names a tool as its server knows it.
type Ref struct{ Server, Tool string }

// Names returns a name of the form server_tool for each ref: one that fits [A-Za-z0-9_-]{1,64}, and is neither another's
// nor among reserved. A name that is valid as it stands is never lost to one that had to be changed.
func Names(refs []Ref, reserved []string) []string {
	taken := make(map[string]bool, len(refs)+len(reserved))
	for _, name := range reserved {
		taken[name] = true
	}
	names := make([]string, len(refs))
	claim := func(i int, name string) {
		if names[i] == "" && len(name) <= maxName && !taken[name] {
			names[i] = name
			taken[name] = true
		}
	}
	for i, ref := range refs {
		if name := ref.Server + "_" + ref.Tool; Clean(name) == name {
			claim(i, name)
		}
	}
	for i, ref := range refs {
		name := Clean(ref.Server + "_" + ref.Tool)
		claim(i, name)
		for try := 0; names[i] == ""; try++ {
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", ref.Server, ref.Tool, try))
			claim(i, fmt.Sprintf("%.*s_%x", maxName-7, name, sum[:3]))
		}
	}
	return names
}

// Clean puts an underscore in the place of each character that a tool's name may not have.
func Clean(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}
