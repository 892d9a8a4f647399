package permission

import (
	"slices"
	"strings"
)

// maxReadings bounds the readings of one simple command. Past it the command counts as one that cannot be parsed.
const maxReadings = 32

// programName is the name under which a program is known, wherever it lies and however the system spells it.
func programName(w word) string {
	return strings.TrimSuffix(fold(w.text[strings.LastIndexAny(w.text, `/\`)+1:]), ".exe")
}

func among(name, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == name {
			return true
		}
	}
	return false
}

func isOption(w word) bool { return strings.HasPrefix(w.text, "-") }

// unwrap records what args amounts to, and then what the programs that it starts amount to.
func (c *collector) unwrap(p *part, args, input []word, in scope) {
	if len(args) == 0 {
		return
	}
	if p.readings++; p.readings > maxReadings || len(c.commands) > maxParts {
		c.unsure = true
		return
	}
	name, rest := programName(args[0]), args[1:]
	p.addForm(args)
	if args[0].certain() {
		p.addForm(slices.Concat([]word{literal(name)}, rest))
	} else {
		c.lost = true
	}
	p.targets = append(p.targets, targets(name, rest)...)
	switch {
	case among(name, "cd pushd popd"):
		c.changeDir(p, args, in)
	case among(name, "source ."):
		c.lost = true
		p.runsInput(in.fed || len(rest) > 0 && !rest[0].certain())
	case among(name, "eval watch"):
		c.nested(p, slices.DeleteFunc(slices.Clone(rest), func(w word) bool { return name == "watch" && watchOption(w) }), in)
	case name == "trap" && len(rest) > 1:
		in.repeats = true
		if rest[0].text == "--" {
			rest = rest[1:]
		}
		c.nested(p, rest[:1], in)
	case among(name, "alias hash enable"):
		p.runsInput(len(rest) > 0)
	case among(name, "sh bash dash zsh ksh ash fish su"):
		c.shell(p, rest, input, in)
	case among(strings.TrimRight(name, "0123456789."), "python node perl ruby php lua deno bun pwsh powershell"):
		p.opaque = p.opaque || in.fed && len(input) == 0 && !hasOperand(rest)
	case name == "git":
		p.addForm(slices.Concat([]word{literal(name)}, gitCommand(rest)))
	case name == "find":
		c.find(p, rest, in)
	case among(name, "env sudo doas command builtin exec nohup nice ionice time timeout stdbuf setsid xargs busybox "+
		"caffeinate chronic unbuffer strace flock chroot taskset chrt"):
		c.wrapper(p, name, rest, input, in)
	}
}

// targets returns the words that name what a well-known program changes.
func targets(name string, args []word) []word {
	switch {
	case among(name, "rm rmdir unlink shred mv tee touch truncate chmod chown"),
		among(name, "sed gsed perl") && hasOption(args, "i", "--in-place"):
		return args
	case among(name, "cp ln install rsync") && len(args) > 0:
		return args[len(args)-1:]
	}
	return nil
}

func watchOption(w word) bool { return isOption(w) && len(w.text) <= 2 || isNumber(w.text) }

func isNumber(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }

func hasOperand(args []word) bool {
	i := slices.IndexFunc(args, func(w word) bool { return !isOption(w) || w.text == "-" || w.text == "-s" })
	return i >= 0 && !isOption(args[i]) && !strings.HasPrefix(args[i].text, "/dev/")
}

// runsInput marks, if so, that the command runs code that its text does not show.
func (p *part) runsInput(so bool) {
	if so {
		p.opaque, p.open = true, append(p.open, "")
	}
}

// nested judges words as a script of their own.
func (c *collector) nested(p *part, words []word, in scope) {
	p.runsInput(slices.ContainsFunc(words, func(w word) bool { return !w.certain() }))
	c.script(join(words, textOf), in)
}

func (c *collector) shell(p *part, args, input []word, in scope) {
	flag := slices.IndexFunc(args, func(w word) bool {
		return w.text == "--command" || isOption(w) && !strings.HasPrefix(w.text, "--") && strings.Contains(w.text, "c")
	})
	switch {
	case flag >= 0:
		for i, w := range args[flag+1:] {
			// The word after -o names an option.
			if before := args[flag+i].text; !isOption(w) && !strings.HasSuffix(fold(before), "o") {
				c.nested(p, []word{w}, in)
				return
			}
		}
		p.runsInput(true)
	case slices.ContainsFunc(args, func(w word) bool { return !w.certain() }):
		p.runsInput(true)
	case hasOperand(args):
	case len(input) > 0:
		c.nested(p, input[len(input)-1:], in)
	default:
		p.runsInput(in.fed)
	}
}

func (c *collector) find(p *part, args []word, in scope) {
	for i, w := range args {
		if among(w.text, "-exec -execdir -ok -okdir") {
			inner := args[i+1:]
			if end := slices.IndexFunc(inner, func(w word) bool { return w.text == ";" || w.text == "+" }); end >= 0 {
				inner = inner[:end]
			}
			c.lost = c.lost || strings.HasSuffix(w.text, "dir")
			in.repeats = true
			c.unwrap(p, inner, nil, in)
		}
	}
}

// wrapper finds the command that a program such as sudo runs. Rather than know which options take a value, it tries
// each word that follows an option both ways.
func (c *collector) wrapper(p *part, name string, args, input []word, in scope) {
	if name == "command" && len(args) > 0 && among(args[0].text, "-v -V") {
		return
	}
	if name == "xargs" {
		args = append(slices.Clone(args), word{text: "…", source: "…", dynamic: true})
	}
	operandFirst := among(name, "flock chroot")
	for i, w := range args {
		afterOption := i > 0 && isOption(args[i-1]) && args[i-1].text != "--"
		switch {
		case name == "env" && (strings.HasPrefix(w.text, "-S") || strings.HasPrefix(w.text, "--split")), name == "flock" && w.text == "-c":
			p.runsInput(true)
			c.script(strings.TrimPrefix(join(args[i:], textOf), w.text[:2]), in)
			return
		case isOption(w):
			c.lost = c.lost || among(name, "env sudo") && (among(w.text[:min(2, len(w.text))], "-C -D") || strings.HasPrefix(w.text, "--chdir"))
		case strings.Contains(w.text, "="), isNumber(w.text):
		case operandFirst && !afterOption:
			operandFirst = false
		default:
			c.unwrap(p, args[i:], input, in)
			// What xargs appends is an argument once some word has been taken for the program.
			if !afterOption || name == "xargs" && i == len(args)-2 {
				return
			}
		}
	}
}

// gitCommand drops the options that come before git's subcommand.
func gitCommand(args []word) []word {
	for len(args) > 0 && isOption(args[0]) {
		if among(args[0].text, "-C -c --git-dir --work-tree --namespace --config-env") && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}
