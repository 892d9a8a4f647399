package shell

import (
	"slices"
	"strings"
)

// onlyReads reports whether a simple command plainly changes nothing. It is false for any program that it does not
// know.
func onlyReads(assigns, args []word) bool {
	for _, a := range assigns {
		if name, _, _ := strings.Cut(a.text, "="); !among(name, "LANG LC_ALL NO_COLOR TZ COLUMNS") {
			return false
		}
	}
	if len(args) == 0 || !args[0].certain() {
		return false
	}
	name, rest := args[0].text, args[1:]
	if among(name, "basename cat cd cksum cmp column comm cut df diff dirname du echo egrep expand false fgrep fold grep head "+
		"id jq ls md5sum nl nproc od paste ps pwd readlink realpath rev seq sha1sum sha256sum shasum sleep stat strings tac "+
		"tail tr true type uname wc which whoami") {
		return true
	}
	// The rest have options that write or run something, so every word must be known not to be one.
	if slices.ContainsFunc(rest, func(w word) bool { return w.dynamic || w.glob && (w.known == 0 || isOption(w)) }) {
		return false
	}
	switch name {
	case "git":
		return gitOnlyReads(rest)
	case "go":
		return goOnlyReads(rest)
	case "find":
		return !slices.ContainsFunc(rest, func(w word) bool {
			return among(w.text, "-delete -exec -execdir -ok -okdir -fls -fprint -fprint0 -fprintf")
		})
	case "rg":
		return !hasOption(rest, "", "--pre --hostname-bin")
	case "sort":
		return !hasOption(rest, "oT", "--output --compress-program --temporary-directory")
	case "tree":
		return !hasOption(rest, "oR", "")
	case "file":
		return !hasOption(rest, "C", "--compile")
	case "printf", "test", "[":
		return !hasOption(rest, "vR", "")
	case "uniq":
		return countOperands(rest) <= 1 && !slices.ContainsFunc(rest, func(w word) bool { return w.glob })
	case "date":
		return !slices.ContainsFunc(rest, func(w word) bool { return !strings.HasPrefix(w.text, "+") && w.text != "-u" })
	case "sed":
		return len(rest) >= 2 && rest[0].text == "-n" && strings.Trim(rest[1].text, "0123456789,$;p") == "" &&
			!slices.ContainsFunc(rest[1:], isOption)
	case "command":
		return len(rest) > 0 && rest[0].text == "-v"
	}
	return false
}

// countOperands counts the words that are not options, and all that follow the first such.
func countOperands(args []word) int {
	i := slices.IndexFunc(args, func(w word) bool { return !isOption(w) || w.text == "-" || w.text == "--" })
	if i < 0 {
		return 0
	}
	return len(args) - i
}

// hasOption looks for any of the short letters, also in a cluster, and any of the long options, also abbreviated.
func hasOption(args []word, short, long string) bool {
	return slices.ContainsFunc(args, func(w word) bool {
		name, _, _ := strings.Cut(w.text, "=")
		if !strings.HasPrefix(name, "--") {
			return isOption(w) && strings.ContainsAny(name, short)
		}
		return name != "--" && slices.ContainsFunc(strings.Fields(long), func(o string) bool { return strings.HasPrefix(o, name) })
	})
}

func gitOnlyReads(args []word) bool {
	for len(args) > 1 && among(args[0].text, "--no-pager -C") && !args[1].glob {
		if args[0].text == "-C" {
			args = args[1:]
		}
		args = args[1:]
	}
	if len(args) == 0 {
		return false
	}
	name, rest := args[0].text, args[1:]
	only := func(options string) bool {
		return !slices.ContainsFunc(rest, func(w word) bool { return !among(w.text, options) })
	}
	switch name {
	case "status", "log", "diff", "show", "blame", "grep", "shortlog", "describe", "ls-files", "ls-tree", "cat-file",
		"rev-parse", "rev-list", "merge-base", "show-ref", "check-ignore", "--version":
		return !hasOption(rest, "O", "--output --open-files-in-pager --ext-diff")
	case "branch":
		return only("-a -r -v -vv --all --remotes --list --show-current --merged --no-merged")
	case "tag":
		return only("-l --list -n")
	case "remote":
		return only("-v --verbose")
	case "stash", "worktree":
		return len(rest) == 1 && only("list")
	}
	return false
}

func goOnlyReads(args []word) bool {
	return len(args) > 0 && among(args[0].text, "version env doc list") && !slices.ContainsFunc(args[1:], func(w word) bool {
		return isOption(w) && !among(w.text, "-json -all -short -src -m -deps -f -test")
	})
}
