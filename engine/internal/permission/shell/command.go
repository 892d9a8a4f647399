package shell

import (
	"slices"
	"strings"
)

// Command is one simple command: a program and its arguments.
type Command struct {
	// Text is the command with uniform quoting, followed by what here-documents feed it.
	Text string
	// Source is Text with the quotes as they were written. It is empty where the command is not plain bash words.
	Source string
	// Words are the program and its arguments, without quotes.
	Words []string
	// Forms are other texts that amount to the same command, such as "git push" for "/bin/git -C . push".
	Forms []string
	// KnownPrefixes has the known start of each form whose end is not known before it runs.
	KnownPrefixes []string
	// Outer is the command that runs this one, as sudo does, or nil.
	Outer *Command

	// Files are all that its arguments may name. In an unparsed or a PowerShell command their paths are as written.
	Files []File
	// Accesses are what it reads and changes, as far as the table of programs tells.
	Accesses []Access
	// Enters are the folders that a cd may change to.
	Enters []string

	// Keys identify the command in its context: each is its text together with the commands that set up its folder and
	// environment, and those that feed it. The first describes it best. There are none if no text can say all that.
	Keys []string

	// Opaque says that the text does not tell what will run.
	Opaque bool
	// OuterOpaque says that Outer, or a command further out, is opaque.
	OuterOpaque bool
	// ReadOnly says that it plainly changes nothing.
	ReadOnly bool
	// Inspects says that it also reads only the files that its words name, and feeds no command that might write.
	Inspects bool
	// Auxiliary says that it adds nothing to what the commands around it can do, like the tail in "make | tail".
	Auxiliary bool
	// Assigns says that it starts by setting variables.
	Assigns bool
	// FoldCase says that its shell ignores case.
	FoldCase bool

	// bareText and bareSource are Text and Source without the variables. They are set only if all of those are harmless.
	bareText, bareSource string
	// wrapped is the command that this one runs, if this one is a harmless wrapper such as timeout.
	wrapped *Command
	// formWords are the words of each form.
	formWords [][]word
	// hasStdin says that something may be on its standard input.
	hasStdin bool
	// argsFromFile says that it runs a command that may write, on arguments that it reads from a file.
	argsFromFile bool
	// showsFiles says that it prints what a file holds.
	showsFiles bool
}

// Unparsed describes text that could not be taken apart. The result is opaque. Its Forms are the pieces that look like
// commands, and its Files the pieces that look like paths.
func Unparsed(command string) *Command {
	cmd := &Command{Text: command, Opaque: true, KnownPrefixes: []string{""}}
	command = command[:min(len(command), maxScriptLength)]
	for piece := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(";&|(){}`\n\r", r) }) {
		if len(cmd.Forms) < maxCommands {
			cmd.Forms = append(cmd.Forms, strings.Join(strings.Fields(piece), " "))
		}
	}
	for name := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\n\r;&|()<>`'\"", r) }) {
		if len(cmd.Files) < maxCommands && strings.ContainsAny(name, `./\`) {
			cmd.Files = append(cmd.Files, File{Op: Write, Path: name})
		}
	}
	return cmd
}

// addForms records args as a form of the command: as they are, with the program's bare name, and without the options
// that come before a subcommand.
func (cmd *Command) addForms(args []word) {
	cmd.addForm(args)
	if !args[0].certain() {
		return
	}
	name, rest := programName(args[0]), args[1:]
	cmd.addForm(slices.Concat([]word{literal(name)}, rest))
	described, _ := describe(name)
	if described.subcommands {
		general := invocation{program: described, inTable: true}
		general.parse(rest)
		cmd.addForm(slices.Concat([]word{literal(name)}, general.words))
	}
}

// addForm records words as one form of the command.
func (cmd *Command) addForm(words []word) {
	sameText := func(a, b word) bool { return a.text == b.text }
	if n := len(cmd.formWords); n == 0 || !slices.EqualFunc(cmd.formWords[n-1], words, sameText) {
		cmd.formWords = append(cmd.formWords, words)
	}
	for _, form := range []string{join(words, word.String), join(words, textOf)} {
		if !slices.Contains(cmd.Forms, form) {
			cmd.Forms = append(cmd.Forms, form)
		}
	}
	i := slices.IndexFunc(words, func(w word) bool { return !w.certain() })
	if i == 0 {
		cmd.KnownPrefixes = append(cmd.KnownPrefixes, "")
	} else if i > 0 {
		cmd.KnownPrefixes = append(cmd.KnownPrefixes, join(words[:i], textOf)+" "+words[i].text[:words[i].known])
	}
}
