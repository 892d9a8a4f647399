package shell

import (
	"slices"
	"strings"
)

// markInspecting marks the commands that only look at the files which their words name.
func (c *collector) markInspecting() {
	if c.dirUnknown {
		return
	}
	lastFed := -1
	for i, cmd := range c.commands {
		if cmd.hasStdin && !cmd.ReadOnly {
			lastFed = i
		}
	}
	// What feeds another command changes what that one does, so it is judged with it.
	for _, cmd := range c.commands[lastFed+1:] {
		known := cmd.ReadOnly && !cmd.Opaque && cmd.Outer == nil && len(cmd.Words) > 0
		cmd.Inspects = known && cmd.state.onlyChangedFolder() && !readsIndirectly(cmd.Words)
	}
}

// onlyChangedFolder reports whether nothing before the command can have changed which program a name stands for.
func (s state) onlyChangedFolder() bool {
	return !s.opaqueSetup && !slices.ContainsFunc(s.setup, func(text string) bool { return !strings.HasPrefix(text, "cd ") })
}

// readsIndirectly reports whether a command may read what its words do not name: processes, the environment, the files in a
// list, or those behind links.
func readsIndirectly(words []string) bool {
	program := words[0]
	return program == "ps" || slices.ContainsFunc(words[1:], func(w string) bool {
		switch program {
		case "jq":
			return strings.Contains(strings.ToLower(w), "env") || strings.Contains(w, "import") || hasLetter(w, "fL") || strings.HasPrefix(w, "--from")
		case "grep", "egrep", "fgrep":
			return hasLetter(w, "RS") || strings.HasPrefix(w, "--der")
		case "rg":
			return hasLetter(w, "L") || w == "--follow"
		case "diff":
			return hasLetter(w, "r") || strings.HasPrefix(w, "--rec")
		case "go": // these tell of the user's caches, and a compartment has its own
			return w == "env" || w == "list" || w == "doc"
		case "git":
			return w == "--no-index" || w == "--untracked" || strings.HasPrefix(w, "--no-exclude") || strings.HasPrefix(w, "--contents")
		}
		return strings.HasPrefix(w, "--files0") || strings.HasPrefix(w, "-files0")
	})
}

// hasLetter reports whether a word is a cluster of short options with one of letters in it.
func hasLetter(word, letters string) bool {
	return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.ContainsAny(word, letters)
}

// UsesRepository reports whether a repository's own files can make the command run another program, as git's settings can.
func (cmd *Command) UsesRepository() bool { return among(cmd.Words[0], "git go") }

// ShowsHistory reports whether the command may print a file from git's objects.
func (cmd *Command) ShowsHistory() bool {
	words := cmd.Words
	switch {
	case words[0] != "git" || len(words) == 1:
		return false
	case words[1] == "status":
		return slices.ContainsFunc(words, func(w string) bool { return hasLetter(w, "v") || strings.HasPrefix(w, "--v") })
	case words[1] == "log":
		return slices.ContainsFunc(words[2:], func(w string) bool {
			return strings.HasPrefix(w, "-") && !among(strings.TrimRight(w, digits), "- -n --oneline --stat --graph --all --decorate --name-only")
		})
	}
	return !among(words[1], "branch ls-files rev-parse tag remote")
}
