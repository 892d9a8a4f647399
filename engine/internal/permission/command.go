package permission

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A command past one of these limits counts as one that cannot be parsed.
const (
	maxCommand = 256 << 10
	maxParts   = 512
	maxWords   = 4096
	// maxDepth counts statements within statements, as in substitutions and chains of &&.
	maxDepth = 128
	// maxParentheses bounds the stack of the parser, which recurses on each.
	maxParentheses = 8192
	// maxNesting counts scripts within scripts, as in sh -c.
	maxNesting = 8
)

// CommandNeeds returns the needs of a bash command that starts in dir: one for each simple command, wherever it stands,
// and one for each file that a redirection opens. There is always at least one of class Command.
func CommandNeeds(command, dir, home string) []Need {
	c := &collector{home: home, dirs: []string{dir}}
	c.script(command, scope{})
	if len(c.commands) == 0 && !c.unsure {
		c.add(command, &part{opaque: true})
	}
	// Models often start with a cd to where they already are, which is nothing to judge.
	if len(c.commands) > 1 && c.staysPut(c.commands[0].args) && !c.commands[0].need.part.assigns {
		c.commands = c.commands[1:]
	}
	var needs []Need
	for _, cmd := range c.commands {
		cmd.need.part.files, cmd.need.part.changes = c.namedFiles(cmd), c.changedFiles(cmd.need.part)
		needs = append(needs, cmd.need)
	}
	c.markGlue(c.commands)
	if c.unsure {
		needs = append(needs, Need{Action: commandAction, Class: Command, Resource: command, part: unparsed(command)})
	}
	for _, r := range c.redirections {
		for _, n := range c.redirectionNeeds(r) {
			n.redirected = true
			needs = append(needs, n)
		}
	}
	return needs
}

// CommandIn returns the bash command that runs command in dir, which is not empty.
func CommandIn(dir, command string) string {
	if dir[0] == '-' {
		dir = "./" + dir
	}
	return "cd " + quote(filepath.ToSlash(dir)) + " && " + command
}

// collector gathers the parts of a command.
type collector struct {
	home         string
	commands     []simple
	redirections []redirection
	// dirs are all the folders that some part might run in, unless lost says that there may be others.
	dirs []string
	lost bool
	// moves are the commands so far that change folder.
	moves []string
	// unsure says that bash may see more in the text than was found.
	unsure bool
	words  int
	// globbed counts the folder entries that expanding patterns has looked at.
	globbed int
}

type simple struct {
	need Need
	args []word
}

// scope is what surrounds a statement.
type scope struct {
	source
	depth, nesting int
	// repeats says that it may run more than once, and fed that something may be on its standard input.
	repeats, fed bool
}

func (c *collector) script(text string, in scope) {
	if in.source, in.nesting = source(text), in.nesting+1; in.nesting > maxNesting || len(text) > maxCommand || strings.Count(text, "(") > maxParentheses {
		c.unsure = true
		return
	}
	c.unsure = c.unsure || misleading(text)
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash))
	file, err := parser.Parse(strings.NewReader(text), "")
	if err != nil {
		c.unsure = true
		return
	}
	for _, stmt := range file.Stmts {
		c.statement(stmt, in)
	}
}

// misleading reports whether text has something that the parser and bash read differently: a control character, or a
// backslash at the end of what may be a comment or the first half of an operator.
func misleading(text string) bool {
	for line := range strings.Lines(text) {
		body, continued := strings.CutSuffix(line, "\\\n")
		if continued && (strings.Contains(body, "#") || !strings.HasSuffix(body, " ") && strings.ContainsAny(text, "$<")) {
			return true
		}
	}
	return strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' })
}

func (c *collector) add(text string, p *part, args ...word) {
	c.commands = append(c.commands, simple{Need{Action: commandAction, Class: Command, Resource: text, part: p}, args})
}

func (c *collector) statement(stmt *syntax.Stmt, in scope) {
	if in.depth++; in.depth > maxDepth || len(c.commands)+len(c.redirections) >= maxParts {
		c.unsure = true
		return
	}
	var input []word
	c.unsure = c.unsure || len(stmt.Redirs) > maxParts
	for _, r := range stmt.Redirs[:min(len(stmt.Redirs), maxParts)] {
		input = append(input, c.redirect(r, &in)...)
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		c.call(call, input, in)
	} else {
		c.compound(stmt.Cmd, &in)
		for _, w := range input {
			c.add("<<< "+w.String(), &part{opaque: true, readOnly: !w.evaluates})
		}
	}
	pipe, _ := stmt.Cmd.(*syntax.BinaryCmd)
	syntax.Walk(stmt, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			if n == stmt {
				return true
			}
			inner := in
			inner.fed = in.fed || pipe != nil && n == pipe.Y && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll)
			c.statement(n, inner)
			return false
		case *syntax.ProcSubst:
			in.fed = true
		case *syntax.ExtGlob:
			// The parser does not look for substitutions in these.
			c.unsure = true
		case *syntax.ParamExp:
			// Nor does it always agree with bash on what quotes mean in these.
			c.unsure = c.unsure || strings.ContainsAny(in.of(n), "'\\") && strings.ContainsAny(in.of(n), "(`")
		}
		return true
	})
}

// compound adds what a command that is not a simple one does by itself, apart from the statements in it.
func (c *collector) compound(cmd syntax.Command, in *scope) {
	switch cmd := cmd.(type) {
	case nil, *syntax.Block, *syntax.Subshell, *syntax.BinaryCmd, *syntax.IfClause:
	case *syntax.TimeClause:
		// After a pipe, bash runs the program of that name.
		if in.fed || cmd.Stmt == nil {
			c.add(in.of(cmd), &part{opaque: true})
		}
	case *syntax.WhileClause:
		in.repeats = true
	case *syntax.ForClause:
		in.repeats = true
		// The loop sets its variable, which could be PATH.
		loop, ok := cmd.Loop.(*syntax.WordIter)
		harmless := ok && loop.Name.Value == strings.ToLower(loop.Name.Value) &&
			!slices.ContainsFunc(loop.Items, func(w *syntax.Word) bool { return in.word(w).evaluates })
		c.add("for "+in.of(cmd.Loop), &part{opaque: true, readOnly: harmless})
	case *syntax.FuncDecl:
		in.repeats, in.fed = true, true
		c.add(strings.TrimSpace(in.between(cmd.Pos(), cmd.Body.Pos())), &part{opaque: true})
	case *syntax.DeclClause:
		words := append([]word{literal(cmd.Variant.Value)}, in.assignments(cmd.Args)...)
		c.simple(nil, words, nil, *in)
	default:
		c.add(in.of(cmd), &part{opaque: true})
	}
}

func (s source) assignments(assigns []*syntax.Assign) []word {
	words := make([]word, len(assigns))
	for i, a := range assigns {
		value := s.word(a.Value)
		switch {
		case a.Name == nil:
			words[i] = value
		case a.Index != nil || a.Array != nil || a.Append || !value.certain() || value.home:
			words[i] = word{text: s.of(a), source: s.of(a), dynamic: true, evaluates: true}
		case a.Naked:
			words[i] = literal(a.Name.Value)
		default:
			words[i] = word{text: a.Name.Value + "=" + value.text, source: a.Name.Value + "=" + value.source}
		}
	}
	return words
}

func (c *collector) call(call *syntax.CallExpr, input []word, in scope) {
	args := make([]word, len(call.Args))
	for i, w := range call.Args {
		args[i] = in.word(w)
	}
	c.simple(in.assignments(call.Assigns), args, input, in)
}

// simple adds a simple command. input is the text that here-documents give it, which counts as part of it: permission
// for one script fed to python is not permission for all.
func (c *collector) simple(assigns, args, input []word, in scope) {
	all := slices.Concat(assigns, args)
	if c.words += len(all); c.words > maxWords {
		c.unsure = true
		return
	}
	p := &part{assigns: len(assigns) > 0, fed: in.fed, moves: c.moves}
	text, written := spell(assigns, args), join(all, sourceOf)
	for _, w := range input {
		text += " <<< " + quote(w.text)
		written += " <<< " + quote(w.text)
	}
	p.written = written
	everything := slices.Concat(all, input)
	p.opaque = slices.ContainsFunc(everything, func(w word) bool { return w.dynamic }) || len(args) > 0 && args[0].glob
	p.readOnly = onlyReads(assigns, args) && !slices.ContainsFunc(everything, func(w word) bool { return w.evaluates })
	c.add(text, p, args...)
	if len(args) > 0 {
		c.unwrap(p, args, input, in)
	}
}

// spell writes a command so that a program's name never looks like an assignment, nor the reverse.
func spell(assigns, args []word) string {
	var texts []string
	for _, w := range assigns {
		if name, value, _ := strings.Cut(w.text, "="); w.certain() {
			texts = append(texts, name+"="+quote(value))
		} else {
			texts = append(texts, w.source)
		}
	}
	for i, w := range args {
		if text := w.String(); i == 0 && text == w.text && w.certain() && !w.home && (strings.Contains(text, "=") || syntax.IsKeyword(text)) {
			texts = append(texts, "'"+text+"'")
		} else {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, " ")
}
