package shell

import (
	"slices"
	"strings"
)

// An auxiliary command is one that models put around another without adding to what it can do: a cd, a filter of its
// output, a closing echo.

// markAuxiliary marks the auxiliary commands. A script that has no main command has no auxiliary ones either.
func (c *collector) markAuxiliary() {
	hasMain := false
	lastWithStdin := -1
	for i, cmd := range c.commands {
		if !c.isAuxiliary(cmd) {
			hasMain = true
			if cmd.hasStdin {
				lastWithStdin = i
			}
		}
	}
	for i, cmd := range c.commands {
		// A command that may feed a main command is not auxiliary: its output changes what that one does, as with psql.
		cmd.Auxiliary = hasMain && c.isAuxiliary(cmd) && (i > lastWithStdin || cmd.args[0].text == "cd")
	}
}

func (c *collector) isAuxiliary(cmd collected) bool {
	p := cmd.Command
	if !p.ReadOnly || p.Assigns || len(cmd.args) == 0 || cmd.supplied {
		return false
	}
	name, rest := cmd.args[0].text, cmd.args[1:]
	switch {
	case name == "echo":
		return !slices.ContainsFunc(rest, func(w word) bool {
			return !w.certain() && (w.glob || strings.ContainsAny(strings.ReplaceAll(w.source, "$?", ""), "$`{(~"))
		})
	case p.Opaque || slices.ContainsFunc(rest, func(w word) bool { return !w.certain() }):
		return false
	case name == "cd":
		return !c.dirUnknown || c.isNoopCd(cmd.args)
	case name == "sed":
		return p.hasStdin && len(rest) == 2
	}
	return among(name, "true false") || p.hasStdin && onlyFilters(name, rest)
}

// onlyFilters reports whether a command reads nothing but its standard input.
func onlyFilters(name string, args []word) bool {
	flags, valued, operands, ok := filterSyntax(name)
	afterOperand := false
	for i := 0; ok && i < len(args); i++ {
		letters, option := strings.CutPrefix(args[i].text, "-")
		if !option {
			operands--
			afterOperand = true
			continue
		}
		letters = strings.TrimLeft(letters, flags+digits)
		ok = args[i].text != "-" && (letters == "" || strings.Contains(valued, letters[:1]))
		if len(letters) == 1 {
			// BSD programs take all that follows an operand for files.
			i++
			ok = ok && i < len(args) && (!afterOperand || strings.Trim(args[i].text, digits) == "")
		}
	}
	return ok && operands >= 0
}

const digits = "0123456789"

// filterSyntax describes a filter such as grep. flags and valued are the letters of its options that open no file,
// without and with a value. operands is how many of its operands are not files.
func filterSyntax(name string) (flags, valued string, operands int, ok bool) {
	switch name {
	case "head", "tail":
		return "q", "nc", 0, true
	case "grep", "egrep", "fgrep":
		return "EFPachinoqvwx", "ABCm", 1, true
	case "sort":
		return "Vfhnrsu", "kt", 0, true
	case "cut":
		return "s", "cdf", 0, true
	case "tr":
		return "cds", "", 2, true
	case "wc", "uniq", "cat":
		return "cdilmnuw", "", 0, true
	}
	return "", "", 0, false
}
