package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// simple adds a simple command, and those that it runs. input is the text that here-documents give it. That becomes
// part of its Text, since python with one script is not the same command as python with another.
func (c *collector) simple(assigns, args, input []word, in scope) outcome {
	all := slices.Concat(assigns, args)
	c.words += len(all)
	if c.words > maxWords || len(c.commands) > maxCommands {
		c.incomplete = true
		return in.unchanged()
	}
	cmd := newCommand(assigns, args, input, in)
	c.commands = append(c.commands, collected{Command: cmd, args: args, state: in.state, supplied: in.placeholder != ""})
	for _, script := range assignedScripts(assigns) {
		inner := in
		inner.outer = cmd
		c.nested(cmd, []word{script}, inner)
	}
	if len(args) == 0 {
		return in.unchanged().setUpBy(cmd)
	}
	c.dirUnknown = c.dirUnknown || !args[0].certain()
	cmd.addForms(args)
	c.collectFiles(cmd, args, in)
	if after, ok := c.builtin(cmd, args, in); ok {
		return after
	}
	for _, a := range assigns {
		// A script that the command runs sees the new value, and the commands after it see the old one.
		name, value, _ := strings.Cut(a.text, "=")
		if !a.certain() {
			value = unknown
		}
		in.state = in.with(name, union(in.valuesOf(name), []string{value}))
	}
	after := c.innerCommands(cmd, args, input, in)
	if among(args[0].text, "source .") {
		return after.setUpBy(cmd)
	}
	return after
}

func newCommand(assigns, args, input []word, in scope) *Command {
	cmd := &Command{Assigns: len(assigns) > 0, hasStdin: in.hasStdin, Outer: in.outer}
	fed := ""
	for _, w := range input {
		fed += " <<< " + Quote(w.text)
	}
	cmd.Text = commandText(assigns, args) + fed
	cmd.Source = join(slices.Concat(assigns, args), sourceOf) + fed
	if len(assigns) > 0 && len(args) > 0 && areHarmless(assigns) {
		cmd.bareText = commandText(nil, args) + fed
		cmd.bareSource = join(args, sourceOf) + fed
	}
	for _, w := range args {
		cmd.Words = append(cmd.Words, w.text)
	}
	everything := slices.Concat(assigns, args, input)
	cmd.Opaque = slices.ContainsFunc(everything, func(w word) bool { return w.dynamic && !w.appended }) ||
		len(args) > 0 && (args[0].glob || in.isSupplied(args[0]))
	cmd.ReadOnly = onlyReads(assigns, args) && !slices.ContainsFunc(everything, func(w word) bool { return w.evaluates })
	return cmd
}

// commandText returns the text of a command, quoted so that a program's name never looks like an assignment or a keyword.
func commandText(assigns, args []word) string {
	var texts []string
	for _, w := range assigns {
		if w.certain() {
			name, value, _ := strings.Cut(w.text, "=")
			texts = append(texts, name+"="+Quote(value))
		} else {
			texts = append(texts, w.source)
		}
	}
	for i, w := range args {
		text := w.String()
		unquoted := text == w.text && w.certain() && !w.home
		if i == 0 && unquoted && (strings.Contains(text, "=") || syntax.IsKeyword(text)) {
			texts = append(texts, "'"+text+"'")
		} else {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, " ")
}
