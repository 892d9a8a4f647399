package knowledge

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const (
	allArguments = "ARGUMENTS"
	skillFolder  = "{CLAUDE_SKILL_DIR}"
)

// token is a piece of a template that may stand for something else.
type token struct {
	span
	// name is what follows the dollar.
	name string
	// escaped says that a backslash protects it. The span then includes the backslash.
	escaped bool
}

// tokens returns all that looks like a placeholder. "$$" is one too, so that the dollar of "$$1" starts none.
func tokens(template string) (found []token) {
	const pattern = `\$(?:\$|ARGUMENTS\[\d+\]|[A-Z0-9_]+|\{CLAUDE_SKILL_DIR\})|\{\{args\}\}`
	for _, match := range findAll(pattern, template) {
		t := token{span: match, name: template[match.start+1 : match.end]}
		before := template[:t.start]
		switch {
		case template[t.start] == '{':
			t.name = allArguments
		case strings.HasSuffix(before, `\`) && !strings.HasSuffix(before, `\\`):
			t.escaped = true
			t.start--
		}
		found = append(found, t)
	}
	return found
}

// number returns the digit of $0 to $9.
func (t token) number() (n int, ok bool) {
	return int(t.name[0] - '0'), len(t.name) == 1 && t.startsWithDigit()
}

func (t token) startsWithDigit() bool { return '0' <= t.name[0] && t.name[0] <= '9' }

// index returns the n of $ARGUMENTS[n].
func (t token) index() (n int, ok bool) {
	digits, ok := strings.CutPrefix(t.name, allArguments+"[")
	n, err := strconv.Atoi(strings.TrimSuffix(digits, "]"))
	return n, ok && err == nil
}

// positions finds the tokens from $0 to $9 that are placeholders. It maps the start of each to the index of its
// argument. hinted is how many arguments the command says that it takes.
//
// $1 can also be an awk field, a price or a parameter of a query. In doubt it is left alone: then the arguments are
// appended and the model can still place them, whereas it cannot restore what was overwritten.
func positions(template string, all []token, hinted int) map[int]int {
	var numbered []token
	var used [10]bool
	isLiteral := literalDollars(template)
	for _, t := range all {
		if n, ok := t.number(); ok && !t.escaped && !isLiteral[t.start] {
			numbered = append(numbered, t)
			used[n] = true
		}
	}
	// Claude Code counts from $0. Its older versions, opencode and Codex start at $1.
	first := 1
	if used[0] {
		first = 0
	}
	// Placeholders count up without a gap, so a lone $5 is something else.
	count := 0
	for first+count < len(used) && used[first+count] {
		count++
	}
	indexes := map[int]int{}
	for _, t := range numbered {
		n, _ := t.number()
		if n-first < max(count, hinted) {
			indexes[t.start] = n - first
		}
	}
	return indexes
}

// filler fills in one template.
type filler struct {
	// arguments is all that was typed, and words its parts.
	arguments string
	words     []string
	hinted    int
	// folder is the skill's, if the template is one.
	folder string
	// byModel says that the model has loaded the template as a skill, so that nothing was typed for it.
	byModel bool

	positions map[int]int
	placed    map[int]bool
	placedAll bool
}

// fill replaces the placeholders in one pass, so that what is put in is never read as one.
func (f *filler) fill(template string) string {
	all := tokens(template)
	f.placed = map[int]bool{}
	if len(f.words) > 0 {
		f.positions = positions(template, all, f.hinted)
	}
	var b strings.Builder
	at := 0
	for _, t := range all {
		if b.Len()+len(f.arguments) > maxExpanded {
			break
		}
		b.WriteString(template[at:t.start])
		b.WriteString(f.value(t, template[t.start:t.end]))
		at = t.end
	}
	return b.String() + template[at:]
}

// complete reports whether every argument has found a place.
func (f *filler) complete() bool { return f.placedAll || len(f.placed) == len(f.words) }

// value returns what takes the place of t.
func (f *filler) value(t token, written string) string {
	index, indexed := t.index()
	named := slices.IndexFunc(f.words, func(word string) bool { return strings.HasPrefix(word, t.name+"=") })
	if t.startsWithDigit() || t.name == "$" {
		named = -1
	}
	position, positional := f.positions[t.start]
	switch {
	case t.escaped && (t.startsWithDigit() || t.name == allArguments || t.name == skillFolder || indexed || named >= 0):
		return written[1:]
	case t.escaped:
		return written // the backslash of \$HOME is the shell's
	case t.name == skillFolder:
		return cmp.Or(f.folder, written)
	case f.byModel:
		return written
	case t.name == allArguments:
		f.placedAll = true
		return f.arguments
	case indexed && index >= len(f.words):
		return ""
	case indexed:
		return f.place(index)
	case positional && position < len(f.words):
		return f.place(position)
	case named >= 0:
		return f.place(named)[len(t.name+"="):]
	}
	return written
}

func (f *filler) place(index int) string {
	f.placed[index] = true
	return f.words[index]
}
