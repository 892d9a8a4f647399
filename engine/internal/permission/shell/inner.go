package shell

import (
	"path"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
)

// A command that another program runs, like the rm in "find -exec rm", is collected as a Command of its own.

// maxWrappers bounds how many programs may each run the next. Past it the command counts as one that cannot be parsed.
const maxWrappers = 32

// innerCommands adds the commands that the simple command cmd runs, and returns what cmd leaves of the shell's state.
func (c *collector) innerCommands(cmd *Command, args, input []word, in scope) outcome {
	in.wrappers++
	if in.wrappers > maxWrappers {
		c.incomplete = true
		return in.unchanged()
	}
	inv := parseInvocation(args)
	rest := args[1:]
	before := in
	in.outer = cmd
	in.remote = in.remote || inv.remote
	for _, dir := range inv.valuesIn(dirValue) {
		in.dirs = c.folders(dir, in)
		c.dirUnknown = c.dirUnknown || inv.runsOperands()
	}
	c.optionCommands(cmd, inv, in)
	switch {
	case inv.name == "eval":
		return c.nested(cmd, rest, in)
	case inv.name == "command" && inv.has("-v -V"):
	case among(inv.name, "command builtin"):
		return c.wrapped(cmd, inv, input, in)
	case among(inv.name, "source ."):
		c.dirUnknown = true
		cmd.markOpaqueIf(in.hasStdin || len(rest) > 0 && !rest[0].certain())
	case inv.name == "trap" && len(inv.words) > 1:
		c.nested(cmd, inv.words[:1], in.deferred())
	case among(inv.name, "alias hash enable"):
		cmd.markOpaqueIf(len(rest) > 0)
	case among(inv.name, "sh bash dash zsh ksh ash fish"):
		c.shellScript(cmd, rest, input, in)
	case among(strings.TrimRight(inv.name, "0123456789."), "python node perl ruby php lua deno bun pwsh powershell"):
		cmd.Opaque = cmd.Opaque || in.hasStdin && len(input) == 0 && !hasOperand(rest)
	case inv.name == "find":
		c.find(args, in)
	case inv.name == "xargs":
		c.xargs(cmd, inv, in)
	case inv.name == "parallel":
		c.parallel(cmd, inv, in)
	case inv.operands == runsCommand:
		first := len(c.commands)
		c.wrapped(cmd, inv, input, in)
		if len(c.commands) > first && !cmd.WithoutVariables().Assigns && isHarmlessWrapper(args[0], inv) {
			cmd.wrapped = c.commands[first].Command
		}
	case inv.operands == runsScript && len(inv.targets()) > 0:
		c.nested(cmd, inv.targets(), in)
	case inv.name == "ssh":
		c.shellScript(cmd, nil, input, in)
	case inv.operands == runsEach:
		for _, w := range inv.words {
			c.nested(cmd, []word{w}, in)
		}
	}
	return before.unchanged()
}

// optionCommands adds what the options of a program, and the text in its own language, make it run.
func (c *collector) optionCommands(cmd *Command, inv invocation, in scope) {
	found := embeddedIn(inv)
	cmd.markOpaqueIf(found.unknown)
	for _, script := range slices.Concat(inv.valuesIn(scriptValue), found.scripts) {
		if inv.name == "env" {
			c.nested(cmd, slices.Concat([]word{script}, inv.words), in)
		} else {
			c.nested(cmd, []word{script}, in)
		}
	}
	for _, o := range inv.options {
		if o.role != commandValue || len(o.values) == 0 {
			continue
		}
		if inv.name == "fd" {
			c.fd(inv, o.values, in)
		} else {
			c.simple(nil, o.values, nil, in)
		}
	}
}

// wrapped adds the command that is the operands of a program such as sudo.
func (c *collector) wrapped(cmd *Command, inv invocation, input []word, in scope) outcome {
	args := inv.targets()
	if len(args) > 0 && among(args[0].text, "- --") {
		args = args[1:]
	}
	var assigns []word
	for len(args) > 0 && isAssignment(args[0]) {
		assigns, args = append(assigns, args[0]), args[1:]
	}
	if len(args) == 0 {
		startsShell := among(inv.name, "su runuser script chroot unshare nsenter") || inv.has("-s -i") && among(inv.name, "sudo doas")
		if startsShell && len(inv.valuesIn(scriptValue)) == 0 {
			c.shellScript(cmd, nil, input, in)
		}
		return in.unchanged()
	}
	if inv.name == "script" && inv.has("-c") {
		return in.unchanged()
	}
	if inv.afterUnknownOption && len(args) > 1 {
		cmd.addForms(args[1:])
	}
	if tool, _, versioned := strings.Cut(args[0].text, "@"); versioned && tool != "" {
		cmd.addForms(slices.Concat([]word{literal(tool)}, args[1:]))
	}
	return c.simple(assigns, args, input, in)
}

func isAssignment(w word) bool {
	name, _, ok := strings.Cut(w.text, "=")
	return ok && name != "" && !strings.ContainsAny(name, "/$ ")
}

func hasOperand(args []word) bool {
	i := slices.IndexFunc(args, func(w word) bool { return !isOption(w) || w.text == "-" || w.text == "-s" })
	return i >= 0 && !isOption(args[i]) && !strings.HasPrefix(args[i].text, "/dev/")
}

// markOpaqueIf marks cmd, if hidden is true, as running code that its text does not show.
func (cmd *Command) markOpaqueIf(hidden bool) {
	if hidden {
		cmd.Opaque = true
		cmd.KnownPrefixes = append(cmd.KnownPrefixes, "")
	}
}

// nested parses words as a script of their own, which cmd runs.
func (c *collector) nested(cmd *Command, words []word, in scope) outcome {
	cmd.markOpaqueIf(slices.ContainsFunc(words, func(w word) bool { return !w.certain() || in.isSupplied(w) }))
	return c.script(join(words, textOf), in)
}

func (c *collector) shellScript(cmd *Command, args, input []word, in scope) {
	flag := slices.IndexFunc(args, func(w word) bool {
		return w.text == "--command" || isOption(w) && !strings.HasPrefix(w.text, "--") && strings.Contains(w.text, "c")
	})
	switch {
	case flag >= 0:
		for i, w := range args[flag+1:] {
			// The word after -o names an option.
			before := args[flag+i].text
			if !isOption(w) && !strings.HasSuffix(fspath.Fold(before), "o") {
				in.state = c.withArguments(args[flag+i+2:], in)
				c.nested(cmd, []word{w}, in)
				return
			}
		}
		cmd.markOpaqueIf(true)
	case slices.ContainsFunc(args, func(w word) bool { return !w.certain() }):
		cmd.markOpaqueIf(true)
	case hasOperand(args):
	case len(input) > 0:
		c.nested(cmd, input[len(input)-1:], in)
	default:
		cmd.markOpaqueIf(in.hasStdin)
		if script := strings.Join(in.inputItems(), " "); !hasMarker(script) {
			c.script(script, in.withoutInput())
		}
	}
}

func (c *collector) find(args []word, in scope) {
	var commands [][]word
	deletes, changesDir := false, false
	for rest := args[1:]; len(rest) > 0; {
		action := rest[0].text
		rest = rest[1:]
		deletes = deletes || action == "-delete"
		if among(action, findRunners) {
			end := findCommandEnd(rest)
			commands, rest = append(commands, rest[:end]), rest[end:]
			changesDir = changesDir || strings.HasSuffix(action, "dir")
		}
	}
	if len(commands) == 0 && !deletes {
		return
	}
	in = in.supplying("{}", c.printedBy(args, in))
	if changesDir {
		c.dirUnknown = true
		in.dirs = in.foldersOf(in.supplied)
	}
	for _, command := range commands {
		if len(command) > 0 {
			c.simple(nil, command, nil, in)
		}
	}
	if deletes {
		first := len(c.commands)
		c.simple(nil, []word{literal("rm"), placeholder("{}")}, nil, in)
		for _, cmd := range c.commands[first:] {
			cmd.Words = []string{"-delete"}
		}
	}
}

// foldersOf returns the shell's folders, and those in which the files that find prints may lie.
func (s scope) foldersOf(found []string) []string {
	dirs := s.dirs
	for _, dir := range s.dirs {
		for _, file := range found {
			folder := strings.ReplaceAll(path.Dir(file), everyName, unknown)
			dirs = truncate(union(dirs, []string{expansion{dir: dir}.path(folder)}), maxDirs)
		}
	}
	return dirs
}

const findRunners = "-exec -execdir -ok -okdir"

// findCommandEnd returns where the command after an -exec ends. A + ends it only after {}.
func findCommandEnd(args []word) int {
	for i, w := range args {
		if w.text == ";" || w.text == "+" && i > 0 && args[i-1].text == "{}" {
			return i
		}
	}
	return len(args)
}

func (c *collector) xargs(cmd *Command, inv invocation, in scope) {
	if len(inv.words) == 0 {
		return
	}
	items := in.inputItems()
	splitsElsewhere := slices.ContainsFunc(inv.valuesOf("-d"), func(w word) bool { return !isLineEnd(w) })
	if inv.has("-a") || splitsElsewhere {
		items = []string{unknown}
	}
	name := "{}"
	if replaced := inv.valuesOf("-I -i"); len(replaced) > 0 {
		name = replaced[0].text
	} else if !inv.has("-i") {
		name = appended
		inv.words = append(slices.Clone(inv.words), word{text: appended, source: appended, dynamic: true, appended: true})
	}
	first := len(c.commands)
	c.wrapped(cmd, inv, nil, in.supplying(name, items))
	c.markArgsFromFile(cmd, first, inv.has("-a") || in.stdinFromFile)
}

func (c *collector) parallel(cmd *Command, inv invocation, in scope) {
	command := inv.words
	items := in.inputItems()
	fromFile := inv.has("-a") || in.stdinFromFile
	if i := slices.IndexFunc(command, func(w word) bool { return strings.HasPrefix(w.text, ":::") }); i >= 0 {
		fromFile = fromFile || slices.ContainsFunc(command, func(w word) bool { return strings.HasPrefix(w.text, "::::") })
		command, items = command[:i], c.values(command[i+1:], in)
	}
	if fromFile {
		items = []string{unknown}
	}
	if len(command) == 0 {
		cmd.markOpaqueIf(true)
		c.script(strings.Join(items, "\n"), in)
		return
	}
	cmd.markOpaqueIf(slices.ContainsFunc(command, func(w word) bool { return !w.certain() }))
	script := plainPlaceholders(join(command, textOf))
	if !strings.Contains(script, "{}") {
		script += " {}"
	}
	first := len(c.commands)
	c.script(script, in.supplying("{}", items))
	c.markArgsFromFile(cmd, first, fromFile)
}

func (c *collector) fd(inv invocation, command []word, in scope) {
	items := []string{"./" + unknown}
	if extensions := inv.valuesOf("-e"); len(extensions) == 1 {
		items[0] += extensions[0].text
	}
	if len(inv.words) > 1 {
		items = []string{unknown}
	}
	command = slices.Clone(command)
	for i, w := range command {
		if text := plainPlaceholders(w.text); text != w.text {
			command[i] = placeholder(text)
		}
	}
	if !strings.Contains(join(command, textOf), "{}") {
		command = append(command, placeholder("{}"))
	}
	c.simple(nil, command, nil, in.supplying("{}", items))
}

// plainPlaceholders replaces the placeholders of fd and parallel for a part of a file's name with {}, the whole name.
func plainPlaceholders(text string) string {
	return strings.NewReplacer("{.}", "{}", "{/}", "{}", "{//}", "{}", "{/.}", "{}", "{1}", "{}", "{2}", "{}").Replace(text)
}

func placeholder(text string) word { return word{text: text, source: text} }

// markArgsFromFile sets cmd.argsFromFile if cmd reads arguments from a file, and one of the commands that it runs may
// write. Those start at index first. Such a command gets no key, since the file may hold something else the next time.
func (c *collector) markArgsFromFile(cmd *Command, first int, fromFile bool) {
	mayWrite := func(cmd collected) bool { return !cmd.ReadOnly }
	cmd.argsFromFile = fromFile && slices.ContainsFunc(c.commands[first:], mayWrite)
}
