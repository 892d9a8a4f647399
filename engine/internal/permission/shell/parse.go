package shell

import (
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A command past one of these limits counts as one that cannot be parsed.
const (
	maxScriptLength = 256 << 10
	maxCommands     = 512
	maxWords        = 4096
	// maxDepth counts statements within statements, as in substitutions and chains of &&.
	maxDepth = 128
	// maxParentheses bounds the stack of the parser, which recurses on each.
	maxParentheses = 8192
	// maxNesting counts scripts within scripts, as in sh -c.
	maxNesting = 8
)

// Script is all that a command line would run and open.
type Script struct {
	// Commands are its simple commands, wherever they stand. There is always at least one. If the text was not fully
	// understood, the last is [Unparsed] of the whole text.
	Commands     []*Command
	Redirections []Redirection
}

// Parse takes apart a bash command that starts in dir. home is the user's home folder, or empty if that is not known.
func Parse(command, dir, home string) Script {
	c := &collector{home: home, dirs: []string{dir}, dirExists: map[string]bool{}}
	vars := map[string][]string{"HOME": {c.homeValue()}, "TMPDIR": {os.TempDir()}}
	c.script(command, scope{state: state{dirs: []string{dir}, vars: vars}})
	if len(c.commands) == 0 && !c.incomplete {
		c.add(command, &Command{Opaque: true})
	}
	c.markAuxiliary()
	c.markInspecting()
	c.setKeys(command)
	// Models often start with a cd to where they already are. That does nothing, so it is left out.
	if len(c.commands) > 1 && c.isNoopCd(c.commands[0].args) && !c.commands[0].Assigns {
		c.commands = c.commands[1:]
	}
	var script Script
	for _, cmd := range c.commands {
		script.Commands = append(script.Commands, cmd.Command)
	}
	if c.incomplete {
		script.Commands = append(script.Commands, Unparsed(command))
	}
	for _, r := range c.redirections {
		script.Redirections = append(script.Redirections, c.resolveRedirection(r)...)
	}
	return script
}

// CommandIn returns the bash command that runs command in dir, which is not empty.
func CommandIn(dir, command string) string {
	if dir[0] == '-' {
		dir = "./" + dir
	}
	return "cd " + Quote(filepath.ToSlash(dir)) + " && " + command
}

// collector gathers the simple commands and redirections of a script.
type collector struct {
	home         string
	commands     []collected
	redirections []redirection
	pipelines    []pipeline
	// dirs are all the folders that some command might run in. A relative redirection is resolved in each of them.
	dirs []string
	// dirUnknown says that a command might also run in a folder that is not in dirs.
	dirUnknown bool
	// dirExists has the folders that the script creates (true) or removes (false).
	dirExists map[string]bool
	// incomplete says that bash may see more in the text than was found.
	incomplete bool
	words      int
	// globbed counts the folder entries that patterns have looked at, and expanded the words that expansion has made.
	globbed, expanded int
	// globStar says that shopt has made ** match folders at any depth.
	globStar bool
}

// collected is a Command with what only the collector needs to know about it.
type collected struct {
	*Command
	args  []word
	state state
	// supplied says that find or xargs gives it arguments.
	supplied bool
}

func (c *collector) script(text string, in scope) outcome {
	in.source = source(text)
	in.nesting++
	if in.nesting > maxNesting || len(text) > maxScriptLength || strings.Count(text, "(") > maxParentheses {
		c.incomplete = true
		return in.unchanged()
	}
	c.incomplete = c.incomplete || parsedDifferently(text)
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash))
	file, err := parser.Parse(strings.NewReader(text), "")
	if err != nil {
		c.incomplete = true
		return in.unchanged()
	}
	return c.list(file.Stmts, in)
}

// parsedDifferently reports whether text has something that the parser and bash read differently: a control character,
// or a backslash at the end of what may be a comment or the first half of an operator.
func parsedDifferently(text string) bool {
	for line := range strings.Lines(text) {
		body, continued := strings.CutSuffix(line, "\\\n")
		if continued && (strings.Contains(body, "#") || !strings.HasSuffix(body, " ") && strings.ContainsAny(text, "$<")) {
			return true
		}
	}
	return strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' })
}

func (c *collector) add(text string, cmd *Command) {
	cmd.Text = text
	c.commands = append(c.commands, collected{Command: cmd})
}
