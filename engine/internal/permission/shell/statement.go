package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// list adds statements that run one after another.
func (c *collector) list(stmts []*syntax.Stmt, in scope) outcome {
	after := in.unchanged()
	for _, stmt := range stmts {
		in.state = after.ended
		after = c.statement(stmt, in)
	}
	return after
}

// statement adds the commands and redirections of stmt, and returns what it makes of the shell's state.
func (c *collector) statement(stmt *syntax.Stmt, in scope) outcome {
	in.depth++
	if in.depth > maxDepth || len(c.commands)+len(c.redirections) >= maxCommands || len(stmt.Redirs) > maxCommands {
		c.incomplete = true
		return in.unchanged()
	}
	if !in.piped && slices.ContainsFunc(stmt.Redirs, isInput) {
		return c.pipe([]*syntax.Stmt{stmt}, []bool{false}, in)
	}
	var input []word
	for _, r := range stmt.Redirs {
		input = append(input, c.redirect(r, &in)...)
	}
	var after outcome
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		after = c.call(call, input, in)
	} else {
		after = c.compound(stmt.Cmd, in)
		for _, w := range input {
			c.add("<<< "+w.String(), &Command{Opaque: true, ReadOnly: !w.evaluates})
		}
	}
	c.substitutions(stmt, in)
	switch {
	case stmt.Background:
		return in.unchanged()
	case stmt.Negated:
		return in.merge(after.ended).unchanged()
	case replacesInput(stmt):
		// The commands after it read input that their own text does not show.
		after.ended.opaqueSetup = true
		return after.ended.unchanged()
	}
	return after
}

// replacesInput reports whether stmt is like "exec < file".
func replacesInput(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && call.Args[0].Lit() == "exec" && slices.ContainsFunc(stmt.Redirs, isInput)
}

// substitutions adds the commands within the words of stmt.
func (c *collector) substitutions(stmt *syntax.Stmt, in scope) {
	syntax.Walk(stmt, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			return n == stmt
		case *syntax.CmdSubst:
			if _, constant := in.constant(n); !constant {
				c.list(n.Stmts, in)
			}
			return false
		case *syntax.ProcSubst:
			inner := in
			inner.hasStdin = true
			inner.input = nil
			c.list(n.Stmts, inner)
			return false
		case *syntax.ExtGlob:
			// The parser does not look for substitutions in these.
			c.incomplete = true
		case *syntax.ParamExp:
			// Nor does it always agree with bash on what quotes mean in these.
			c.incomplete = c.incomplete || strings.ContainsAny(in.of(n), "'\\") && strings.ContainsAny(in.of(n), "(`")
		}
		return true
	})
}

func (c *collector) call(call *syntax.CallExpr, input []word, in scope) outcome {
	if len(call.Args) == 0 {
		in.state = c.assign(call.Assigns, in)
	}
	return c.simple(in.assignments(call.Assigns), in.words(call.Args), input, in)
}

// compound adds a command that is not a simple one, and the statements in it.
func (c *collector) compound(cmd syntax.Command, in scope) outcome {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.Block:
		return c.list(cmd.Stmts, in)
	case *syntax.Subshell:
		c.list(cmd.Stmts, in)
	case *syntax.BinaryCmd:
		return c.binary(cmd, in)
	case *syntax.IfClause:
		return c.branches(cmd, in).unchanged()
	case *syntax.CaseClause:
		c.add(in.of(cmd), &Command{Opaque: true})
		for _, item := range cmd.Items {
			in.state = in.merge(c.list(item.Stmts, in).ended)
		}
	case *syntax.WhileClause:
		return c.loop(cmd, slices.Concat(cmd.Cond, cmd.Do), in)
	case *syntax.ForClause:
		return c.forLoop(cmd, in)
	case *syntax.TimeClause:
		// After a pipe, time is not a keyword: bash runs the program of that name.
		if in.hasStdin || cmd.Stmt == nil {
			c.add(in.of(cmd), &Command{Opaque: true})
		}
		if cmd.Stmt != nil {
			return c.statement(cmd.Stmt, in)
		}
	case *syntax.FuncDecl:
		c.add(strings.TrimSpace(in.between(cmd.Pos(), cmd.Body.Pos())), &Command{Opaque: true})
		if cmd.Name != nil && among(cmd.Name.Value, constantPrinters) {
			c.incomplete = true // What was taken for constant text may be anything.
		}
		body := in.deferred()
		body.hasStdin = true
		after := c.statement(cmd.Body, body)
		if len(after.ended.setup) > len(in.setup) {
			return in.merge(after.ended).unchanged()
		}
	case *syntax.CoprocClause:
		c.add(in.of(cmd), &Command{Opaque: true})
		c.statement(cmd.Stmt, in)
	case *syntax.DeclClause:
		words := append([]word{literal(cmd.Variant.Value)}, in.assignments(cmd.Args)...)
		in.state = c.assign(cmd.Args, in)
		return c.simple(nil, words, nil, in)
	default:
		c.add(in.of(cmd), &Command{Opaque: true})
	}
	return in.unchanged()
}

func (c *collector) binary(cmd *syntax.BinaryCmd, in scope) outcome {
	if isPipe(cmd) {
		stmts, withErrors := stagesOf(cmd)
		c.pipe(stmts, withErrors, in)
		return in.unchanged()
	}
	left := c.statement(cmd.X, in)
	if cmd.Op == syntax.AndStmt {
		in.state = left.succeeded
		right := c.statement(cmd.Y, in)
		return outcome{right.succeeded, left.ended.merge(right.ended)}
	}
	in.state = left.failed(in.state)
	right := c.statement(cmd.Y, in)
	if exits(cmd.Y) {
		return left.succeeded.unchanged()
	}
	return left.ended.merge(right.ended).unchanged()
}

func exits(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && !stmt.Background && len(call.Args) > 0 && call.Args[0].Lit() == "exit"
}

func (c *collector) branches(clause *syntax.IfClause, in scope) state {
	condition := c.list(clause.Cond, in)
	then := in
	then.state = condition.succeeded
	after := c.list(clause.Then, then).ended
	if len(clause.Cond) == 0 {
		return after
	}
	in.state = condition.failed(in.state)
	if clause.Else != nil && in.depth < maxDepth {
		in.depth++
		return after.merge(c.branches(clause.Else, in))
	}
	c.incomplete = c.incomplete || clause.Else != nil
	return after.merge(in.state)
}

func (c *collector) forLoop(cmd *syntax.ForClause, in scope) outcome {
	// The loop sets its variable, which could be PATH.
	loop, ok := cmd.Loop.(*syntax.WordIter)
	harmless := ok && loop.Name.Value == strings.ToLower(loop.Name.Value) &&
		!slices.ContainsFunc(loop.Items, func(w *syntax.Word) bool { return in.word(w).evaluates })
	c.add("for "+in.of(cmd.Loop), &Command{Opaque: true, ReadOnly: harmless})
	if ok {
		items := in.valuesOf("@")
		if loop.InPos.IsValid() {
			items = c.values(in.words(loop.Items), in)
		}
		in.state = in.with(loop.Name.Value, items)
	}
	return c.loop(cmd, cmd.Do, in)
}

// loop adds the statements that a loop repeats.
func (c *collector) loop(cmd syntax.Command, body []*syntax.Stmt, in scope) outcome {
	in.repeats = true
	in.state = in.inLoop(cmd)
	firstCommand, firstPipeline := len(c.commands), len(c.pipelines)
	after := in.merge(c.list(body, in).ended)
	if after.maybeSkipped {
		// A cd at the end of one iteration also affects the commands at the start of the next.
		for i := firstCommand; i < len(c.commands); i++ {
			c.commands[i].state.maybeSkipped = true
		}
		for i := firstPipeline; i < len(c.pipelines); i++ {
			c.pipelines[i].start.maybeSkipped = true
		}
	}
	return after.unchanged()
}
