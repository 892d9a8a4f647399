package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// pipeline is the outermost statement that feeds a command: commands joined by |, or one whose input is redirected.
type pipeline struct {
	start  state
	stages []stage
}

type stage struct {
	// text is the command with its input redirections. outputs has its other redirections, which matter only to the
	// stages after it.
	text, outputs string
	// first and end are the range of its commands among the collector's.
	first, end int
	// opaque says that the text does not tell all that it is fed.
	opaque bool
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

func isInput(r *syntax.Redirect) bool { return strings.HasPrefix(r.Op.String(), "<") }

// stagesOf returns the statements of a pipeline, and for each whether |& follows it.
func stagesOf(cmd *syntax.BinaryCmd) (stmts []*syntax.Stmt, withErrors []bool) {
	stmts, withErrors = []*syntax.Stmt{cmd.Y}, []bool{false}
	for {
		withErrors = append(withErrors, cmd.Op == syntax.PipeAll)
		left, ok := cmd.X.Cmd.(*syntax.BinaryCmd)
		if !ok || !isPipe(left) || len(cmd.X.Redirs) > 0 {
			stmts = append(stmts, cmd.X)
			break
		}
		stmts = append(stmts, left.Y)
		cmd = left
	}
	slices.Reverse(stmts)
	slices.Reverse(withErrors)
	return stmts, withErrors
}

// pipe adds the stages of a pipeline, and returns the outcome of the last.
func (c *collector) pipe(stmts []*syntax.Stmt, withErrors []bool, in scope) (last outcome) {
	outermost := !in.piped
	in.piped = true
	pl := pipeline{start: in.state}
	for i, stmt := range stmts {
		first := len(c.commands)
		last = c.statement(stmt, in)
		pl.stages = append(pl.stages, c.stage(stmt, first, withErrors[i], in))
		showsFiles := slices.ContainsFunc(c.commands[first:], func(cmd collected) bool { return cmd.showsFiles })
		before := in
		in.input = func() []string { return c.printed(stmt, before) }
		in.hasStdin = true
		in.stdinFromFile = in.stdinFromFile || showsFiles || slices.ContainsFunc(stmt.Redirs, isFileInput)
	}
	if outermost {
		c.pipelines = append(c.pipelines, pl)
	}
	return last
}

func isFileInput(r *syntax.Redirect) bool { return r.Op == syntax.RdrIn || r.Op == syntax.RdrInOut }

func (c *collector) stage(stmt *syntax.Stmt, first int, withErrors bool, in scope) stage {
	s := stage{first: first, end: len(c.commands)}
	if _, isCall := stmt.Cmd.(*syntax.CallExpr); isCall && s.end > first {
		s.text = c.commands[first].Text
	} else if stmt.Cmd != nil {
		// The body of a here-document can lie outside the statement's text.
		s.text = in.of(stmt.Cmd)
		s.opaque = strings.Contains(s.text, "<<")
	}
	for _, r := range stmt.Redirs {
		if strings.HasPrefix(r.Op.String(), "<<") {
			continue // The command's own text has it.
		}
		target := in.word(r.Word)
		text := " " + in.between(r.Pos(), r.OpPos) + r.Op.String()
		if !strings.HasSuffix(text, "&") {
			text += " "
		}
		if isInput(r) {
			s.text += text + target.String()
			s.opaque = s.opaque || target.dynamic
		} else {
			s.outputs += text + target.String()
		}
	}
	if withErrors {
		s.outputs += " 2>&1"
	}
	return s
}
