package shell

import (
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
)

// invocation is a simple command split into options and operands.
type invocation struct {
	// name is the program and its subcommands, such as "git stash push".
	name string
	program
	// inTable says that the program is in the table.
	inTable bool
	options []option
	// words are the operands.
	words []word
	// dashes is how many operands came before a "--", or -1.
	dashes int
	// afterUnknownOption says that an option that is not in the table came just before the operands. The first operand
	// might then be that option's value.
	afterUnknownOption bool
	// ambiguousSubcommand says that a subcommand might likewise be the value of such an option.
	ambiguousSubcommand bool
}

type option struct {
	// names are its spellings. The first stands for all.
	names   []string
	inTable bool
	// valued says that it takes a value, which is in values if it was given.
	valued bool
	role   role
	values []word
}

// parseInvocation reads args as the program would, as far as the table tells.
func parseInvocation(args []word) invocation {
	c := invocation{name: usualName(programName(args[0])), dashes: -1}
	c.program, c.inTable = describe(c.name)
	rest := args[1:]
	if c.name == "tar" {
		rest = c.modernTar(rest)
	}
	c.parse(rest)
	for c.subcommands && len(c.words) > 0 {
		if c.name == "git stash" && c.dashes == 0 {
			// Paths imply the subcommand.
			c.name += " push"
			c.program, c.inTable = describe(c.name)
			break
		}
		parent := c.program
		c.ambiguousSubcommand = c.ambiguousSubcommand || c.afterUnknownOption
		c.name += " " + c.words[0].text
		rest = c.words[1:]
		c.words = nil
		c.dashes = -1
		c.program, c.inTable = describe(c.name)
		if !c.inTable && !strings.HasPrefix(c.name, "git ") {
			// Most programs take their general options after the subcommand too.
			c.program.options += " " + parent.options
			c.wordOptions = parent.wordOptions
		}
		c.parse(rest)
	}
	return c
}

func (c *invocation) parse(args []word) {
	for len(args) > 0 {
		w := args[0]
		switch {
		case w.text == "--" && len(c.lookUp("--")) == 0:
			c.dashes = len(c.words)
			c.afterUnknownOption = false
			c.words = append(c.words, args[1:]...)
			return
		case isOption(w) && w.text != "-":
			args = c.takeOption(w, args[1:])
		case c.subcommands || c.runsOperands() && len(c.words) >= c.skipped():
			c.words = append(c.words, args...)
			return
		default:
			c.words = append(c.words, w)
			args = args[1:]
			c.afterUnknownOption = false
		}
	}
}

// takeOption adds the options in w, and returns the words that are left after their values.
func (c *invocation) takeOption(w word, rest []word) []word {
	name, _, joined := strings.Cut(w.text, "=")
	if c.wordOptions && len(name) > len("--") && len(c.lookUp(name[1:])) > 0 {
		return c.add(name[1:], w.from(len(name)+1), joined, rest) // Go takes --exec for -exec.
	}
	tooLongForLetters := !c.inTable && len(name) > len("-abcd")
	if strings.HasPrefix(name, "--") || c.wordOptions || tooLongForLetters || len(name) > len("-a") && len(c.lookUp(name)) > 0 {
		return c.add(name, w.from(len(name)+1), joined, rest)
	}
	for i := 1; i < len(w.text); i++ {
		rest = c.add("-"+w.text[i:i+1], w.from(i+1), i+1 < len(w.text), rest)
		if c.options[len(c.options)-1].valued {
			break
		}
	}
	return rest
}

// add adds one option. tail is what follows it in its word, if joined.
func (c *invocation) add(name string, tail word, joined bool, rest []word) []word {
	found := c.lookUp(name)
	c.afterUnknownOption = len(found) == 0
	if c.afterUnknownOption {
		found = []option{{names: []string{name}}}
	}
	last := &found[len(found)-1]
	switch {
	case !last.valued:
	case last.role == commandValue:
		end := slices.IndexFunc(rest, func(w word) bool { return w.text == ";" })
		if end < 0 {
			end = len(rest)
		}
		last.values, rest = rest[:end], rest[min(end+1, len(rest)):]
		if joined {
			last.values = slices.Concat([]word{tail}, last.values)
		}
	case joined:
		last.values = []word{tail}
	case last.role != joinedValue && len(rest) > 0:
		last.values, rest = rest[:1], rest[1:]
	}
	c.options = append(c.options, found...)
	return rest
}

// lookUp returns the options that name spells, or else the one long option that it abbreviates.
func (c *invocation) lookUp(name string) []option {
	var exact, abbreviated []option
	for entry := range strings.FieldsSeq(c.program.options) {
		if !strings.Contains(entry, name) {
			continue
		}
		spellings, valueRole, valued := strings.Cut(entry, "=")
		o := option{names: strings.Split(spellings, ","), inTable: true, valued: valued, role: role(valueRole)}
		abbreviates := func(long string) bool {
			return len(name) > len("--") && strings.HasPrefix(name, "--") && strings.HasPrefix(long, name)
		}
		if slices.Contains(o.names, name) {
			exact = append(exact, o)
		} else if slices.ContainsFunc(o.names, abbreviates) {
			abbreviated = append(abbreviated, o)
		}
	}
	if len(exact) == 0 && len(abbreviated) > 0 {
		return abbreviated[:1]
	}
	return exact
}

// modernTar rewrites "czf a.tgz" as "-c -z -f a.tgz".
func (c *invocation) modernTar(args []word) []word {
	if len(args) == 0 || isOption(args[0]) || !args[0].certain() {
		return args
	}
	var options []word
	rest := args[1:]
	for _, letter := range args[0].text {
		name := "-" + string(letter)
		options = append(options, literal(name))
		if found := c.lookUp(name); len(found) > 0 && found[0].valued && len(rest) > 0 {
			options, rest = append(options, rest[0]), rest[1:]
		}
	}
	return append(options, rest...)
}

// has reports whether one of the options in a list was given.
func (c *invocation) has(names string) bool {
	return slices.ContainsFunc(c.options, func(o option) bool { return among(o.names[0], names) })
}

// valuesOf returns the values of the options in a list.
func (c *invocation) valuesOf(names string) []word {
	var values []word
	for _, o := range c.options {
		if among(o.names[0], names) {
			values = append(values, o.values...)
		}
	}
	return values
}

func (c *invocation) valuesIn(r role) []word {
	var values []word
	for _, o := range c.options {
		if o.role == r {
			values = append(values, o.values...)
		}
	}
	return values
}

func (c *invocation) runsOperands() bool {
	return c.operands == runsCommand || c.operands == runsScript
}

func (c *invocation) isRecursive() bool { return c.recursive == always || c.has(c.recursive) }

func (c *invocation) skipped() int {
	if c.has(c.skipUnless) {
		return 0
	}
	return c.skip
}

// targets returns the operands that the program acts on.
func (c *invocation) targets() []word {
	// BSD's sed takes an empty word after -i.
	words := c.words
	if c.has("-i") && len(words) > 0 && words[0].text == "" {
		words = words[1:]
	}
	return words[min(c.skipped(), len(words)):]
}

// programName is the name under which a program is known, wherever it lies and however the system spells it.
func programName(w word) string {
	return strings.TrimSuffix(fspath.Fold(w.text[strings.LastIndexAny(w.text, `/\`)+1:]), ".exe")
}

// among reports whether name is in list, whose items have spaces between them.
func among(name, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == name {
			return true
		}
	}
	return false
}

func isOption(w word) bool { return strings.HasPrefix(w.text, "-") }

func isNumber(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }
