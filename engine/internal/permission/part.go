package permission

import (
	"slices"
	"strings"

	"bulkhead/internal/rule"
)

// commandAction is the action of every command, whichever shell runs it.
const commandAction = "bash"

// part is what is known about one simple command, beyond its text.
type part struct {
	// written is the command with its own quotes, which a rule may use as well.
	written string
	// forms are what else the command amounts to, for the rules that deny or ask.
	forms []string
	// readings counts the words that were tried as the program to run.
	readings int
	// open holds the known start of each form whose end only running reveals.
	open []string
	// files are what its arguments name, as the needs that reading or changing them would be.
	files []Need
	// targets are the words that name what it plainly changes, and changes the files among them that exist.
	targets []word
	changes []Need
	// spellings are the words of each form.
	spellings [][]word
	// moves are the commands before it that change folder, and enters the folders that it may change to itself.
	moves, enters []string
	// fed says that something may be on its standard input, and glue that it adds nothing to the commands around it.
	fed, glue bool
	// opaque says that the text does not tell what will run.
	opaque bool
	// assigns says that the command starts by setting variables.
	assigns  bool
	readOnly bool
	foldCase bool
}

// unparsed describes a command that could not be taken apart. It could be anything, but what looks like a denied
// command is still denied.
func unparsed(command string) *part {
	p := &part{opaque: true, open: []string{""}}
	command = command[:min(len(command), maxCommand)]
	for piece := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(";&|(){}`\n\r", r) }) {
		if len(p.forms) < maxParts {
			p.forms = append(p.forms, strings.Join(strings.Fields(piece), " "))
		}
	}
	for name := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\n\r;&|()<>`'\"", r) }) {
		if len(p.files) < maxParts && strings.ContainsAny(name, `./\`) {
			p.files = append(p.files, fileNeed(Edit, name))
		}
	}
	return p
}

func (p *part) matches(r rule.Rule, command string) bool {
	pattern := strings.TrimSpace(r.Resource)
	if first, _, _ := strings.Cut(pattern, " "); r.Effect == rule.Allow && p.assigns && !strings.Contains(first, "=") {
		return false // "git*" is not meant for "gitx=1 rm".
	}
	if p.foldCase {
		pattern, command = fold(pattern), fold(command)
	}
	fits := func(pattern string) bool {
		return matchCommand(pattern, command) || p.written != "" && matchCommand(pattern, p.written)
	}
	return fits(pattern) || r.Effect != rule.Allow && fits(withArguments(pattern))
}

// withArguments makes a pattern cover further arguments: who forbids "git push" means "git push origin" too. Other
// agents write that as "git push:*".
func withArguments(pattern string) string {
	return strings.TrimSuffix(strings.TrimSuffix(pattern, ":*"), " *") + " *"
}

// resembles reports whether the command would match pattern with its options in other places, as "rm x -fr" does
// "rm -rf *". Without knowing the program, that may or may not be the same command.
func (p *part) resembles(pattern string) bool {
	wanted := strings.Fields(withArguments(pattern))
	plain := slices.DeleteFunc(slices.Clone(wanted), func(w string) bool { return w[0] == '-' })
	return len(plain) < len(wanted) && slices.ContainsFunc(p.spellings, func(words []word) bool {
		return !slices.ContainsFunc(wanted, func(w string) bool { return w[0] == '-' && !spellsOption(words, w) }) &&
			matchCommand(strings.Join(plain, " "), join(slices.DeleteFunc(slices.Clone(words), isOption), textOf))
	})
}

// spellsOption reports whether words have an option as it stands, or all of its letters in short clusters.
func spellsOption(words []word, option string) bool {
	cluster := func(s string) bool { return len(s) > 1 && len(s) <= len("-abcd") && s[0] == '-' && s[1] != '-' }
	letters := "-*"
	for _, w := range words {
		if name, _, _ := strings.Cut(w.text, "="); rule.Match(option, name) {
			return true
		} else if cluster(w.text) {
			letters += w.text
		}
	}
	return cluster(option) && strings.Trim(option, letters) == ""
}

// mightMatch reports whether the unknown end of the command could make it match pattern.
func (p *part) mightMatch(pattern string) bool {
	return slices.ContainsFunc([]string{pattern, withArguments(pattern)}, func(pattern string) bool {
		head, _, wild := strings.Cut(pattern, "*")
		return slices.ContainsFunc(p.open, func(start string) bool {
			return strings.HasPrefix(head+" ", start) || wild && strings.HasPrefix(start, head)
		})
	})
}

// addForm records that the command amounts to words.
func (p *part) addForm(words []word) {
	p.spellings = append(p.spellings, words)
	for _, form := range []string{join(words, word.String), join(words, textOf)} {
		if !slices.Contains(p.forms, form) {
			p.forms = append(p.forms, form)
		}
	}
	if i := slices.IndexFunc(words, func(w word) bool { return !w.certain() }); i == 0 {
		p.open = append(p.open, "")
	} else if i > 0 {
		p.open = append(p.open, join(words[:i], textOf)+" "+words[i].text[:words[i].known])
	}
}
