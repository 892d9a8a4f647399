package shell

import (
	"path"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/rule"
)

// Similarity is how closely a command fits a pattern, whatever the order and spelling of their options.
type Similarity int

const (
	// Different is another command.
	Different Similarity = iota
	// Similar is the same command if the program reads its options as most do.
	Similar
	// Same is the same command, as the table of programs tells: "rm x -fR" is "rm -rf *".
	Same
)

// Compare reports how closely any form of cmd fits pattern, a command with * wildcards that further arguments may follow.
func (cmd *Command) Compare(pattern string) Similarity {
	if len(cmd.formWords) == 0 {
		return Different
	}
	if cmd.FoldCase {
		pattern = fspath.Fold(pattern)
	}
	wanted := patternWords(pattern)
	best := Different
	for _, words := range cmd.formWords {
		if !rule.Match(programName(wanted[0]), programName(words[0])) {
			continue
		}
		if cmd.FoldCase {
			words = patternWords(fspath.Fold(join(words, textOf)))
			best = max(best, comparePlainly(program{wordOptions: true}, wanted, words))
			continue
		}
		got := parseInvocation(words)
		best = max(best, compareInvocations(parseInvocation(wanted), got))
		if got.runsOperands() || got.ambiguousSubcommand {
			// The options of the command that it runs, or its real subcommand, may be among its operands.
			best = max(best, comparePlainly(program{options: commonOptions}, wanted, words))
		}
	}
	return best
}

// patternWords splits a pattern, in which "*--force" is a * and an option. It returns at least one word.
func patternWords(pattern string) []word {
	var words []word
	for text := range strings.FieldsSeq(WithArguments(pattern)) {
		if strings.HasPrefix(text, "*-") {
			words, text = append(words, literal("*")), text[1:]
		}
		words = append(words, literal(strings.Trim(text, `'"`)))
	}
	return words
}

// comparePlainly compares two commands as ones of a program that is not in the table.
func comparePlainly(as program, wanted, got []word) Similarity {
	parse := func(args []word) invocation {
		c := invocation{name: programName(args[0]), program: as, dashes: -1}
		c.parse(args[1:])
		return c
	}
	return compareInvocations(parse(wanted), parse(got))
}

func compareInvocations(wanted, got invocation) Similarity {
	if !MatchPattern(wanted.name+" *", got.name) {
		return Different
	}
	result := Same
	if !got.inTable {
		result = Similar
	}
	given := slices.Concat(got.options, impliedOptions(got))
	for _, want := range wanted.options {
		switch {
		case want.names[0] == "-*":
		case slices.ContainsFunc(given, want.covers):
			if !want.inTable && len(want.names[0]) == len("-a") {
				// The letter may be a part of another option's value.
				result = Similar
			}
		case slices.ContainsFunc(given, want.resembles):
			result = Similar
		default:
			return Different
		}
	}
	operands := plainOperands(wanted.words)
	anyOperands := strings.Trim(operands, "* ") == ""
	if anyOperands && wanted.dashes >= 0 && got.dashes < 0 && len(wanted.options) == 0 {
		// In "git checkout -- *", the -- is all that tells paths from a branch.
		return Different
	}
	for i := range max(len(got.words), 1) {
		switch {
		case !MatchPattern(WithArguments(operands), plainOperands(got.words[i:])) && !anyOperands:
		case i == 0 || got.operands == alters:
			return result
		case i <= countUnknownOptions(got):
			// The operands before these may be the values of options.
			return Similar
		}
	}
	return Different
}

// impliedOptions are those that other words stand for. To git push, +main is --force and :main is --delete. To kill,
// -s KILL is -KILL.
func impliedOptions(c invocation) []option {
	var implied []option
	if among(c.name, "kill pkill killall") {
		for _, signal := range c.valuesOf("-s") {
			implied = append(implied, c.lookUp("-"+signal.text)...)
		}
	}
	for _, w := range c.words {
		if c.name == "git push" && strings.HasPrefix(w.text, "+") {
			implied = append(implied, c.lookUp("--force")...)
		}
		if c.name == "git push" && strings.HasPrefix(w.text, ":") {
			implied = append(implied, c.lookUp("--delete")...)
		}
	}
	return implied
}

func countUnknownOptions(c invocation) int {
	n := 0
	for _, o := range c.options {
		if !o.inTable || !c.inTable {
			n++
		}
	}
	return n
}

// covers reports whether o, which is from a pattern, stands for the option that was given.
func (o option) covers(given option) bool {
	sameName := o.names[0] == given.names[0] ||
		!o.inTable && slices.ContainsFunc(given.names, func(name string) bool { return rule.Match(o.names[0], name) })
	return sameName && (len(o.values) == 0 || rule.Match(fspath.Fold(join(o.values, textOf)), fspath.Fold(join(given.values, textOf))))
}

// resembles reports whether the option that was given is o in another case, or cut short.
func (o option) resembles(given option) bool {
	if given.inTable {
		return false
	}
	other := fspath.Fold(strings.TrimLeft(given.names[0], "-"))
	return slices.ContainsFunc(o.names, func(name string) bool {
		name = fspath.Fold(strings.TrimLeft(name, "-"))
		return name == other || len(other) > 1 && strings.HasPrefix(name, other)
	})
}

// plainOperands joins operands, with one spelling for db, ./db and db/.
func plainOperands(words []word) string {
	return join(words, func(w word) string {
		if w.text == "" || strings.Contains(w.text, "*") {
			return w.text
		}
		return path.Clean(w.text)
	})
}

// WithArguments makes a pattern cover further arguments, so that "git push" also fits "git push origin". Other agents
// write that as "git push:*".
func WithArguments(pattern string) string {
	return strings.TrimSuffix(strings.TrimSuffix(pattern, ":*"), " *") + " *"
}

// MatchPattern reports whether the text of a command fits pattern, in which * stands for any run of characters.
// "git status *" also fits "git status".
func MatchPattern(pattern, command string) bool {
	bare, ok := strings.CutSuffix(pattern, " *")
	return rule.Match(pattern, command) || ok && rule.Match(bare, command)
}
