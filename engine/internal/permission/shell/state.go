package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// state is the state in which the earlier commands have left the shell. It is immutable: a change makes a copy.
type state struct {
	// dirs are the folders that the shell may be in.
	dirs []string
	// vars has the values that each variable may have. One that is missing can have any.
	vars map[string][]string
	// setup are the commands that changed folder or environment. They become part of a command's keys.
	setup []string
	// maybeFailed says that one of setup may have failed.
	maybeFailed bool
	// maybeSkipped says that one of setup may not have run.
	maybeSkipped bool
	// opaqueSetup says that one of setup is not fully known.
	opaqueSetup bool
}

// outcome is the state after a statement. succeeded holds if it succeeded, and ended holds either way.
type outcome struct{ succeeded, ended state }

func (s state) unchanged() outcome { return outcome{s, s} }

// failed returns the state after a statement that started in before, and failed.
func (o outcome) failed(before state) state {
	o.ended.maybeSkipped = o.ended.maybeSkipped || len(o.ended.setup) > len(before.setup)
	return o.ended
}

// merge returns a state that covers both s and t, for where either branch may have run.
func (s state) merge(t state) state {
	s.dirs = truncate(union(s.dirs, t.dirs), maxDirs)
	if !maps.EqualFunc(s.vars, t.vars, slices.Equal) {
		vars := map[string][]string{}
		for _, name := range union(slices.Collect(maps.Keys(s.vars)), slices.Collect(maps.Keys(t.vars))) {
			vars[name] = truncate(union(s.valuesOf(name), t.valuesOf(name)), maxGlobbed)
		}
		s.vars = vars
	}
	s.maybeSkipped = s.maybeSkipped || t.maybeSkipped || !slices.Equal(s.setup, t.setup)
	s.maybeFailed = s.maybeFailed || t.maybeFailed
	s.opaqueSetup = s.opaqueSetup || t.opaqueSetup
	return s
}

func union(a, b []string) []string {
	if slices.Equal(a, b) {
		return a
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// truncate cuts values to limit entries, of which the last is unknown and stands for those that were cut.
func truncate(values []string, limit int) []string {
	if len(values) <= limit {
		return values
	}
	return append(slices.Clone(values[:limit-1]), unknown)
}

func (s state) valuesOf(name string) []string {
	if values, ok := s.vars[name]; ok {
		return values
	}
	return []string{unknown}
}

func (s state) with(name string, values []string) state {
	vars := map[string][]string{}
	maps.Copy(vars, s.vars)
	if len(values) == 0 {
		values = []string{""}
	}
	vars[name] = values
	s.vars = vars
	return s
}

// setUpBy adds cmd to the setup of both states of o.
func (o outcome) setUpBy(cmd *Command) outcome {
	for _, s := range []*state{&o.succeeded, &o.ended} {
		s.setup = append(slices.Clip(s.setup), cmd.Text)
		s.opaqueSetup = s.opaqueSetup || cmd.Opaque
	}
	o.ended.maybeFailed = true
	return o
}

// builtin returns the state after a builtin such as cd or export. It reports false for any other command.
func (c *collector) builtin(cmd *Command, args []word, in scope) (outcome, bool) {
	switch name := args[0].text; {
	case among(name, "cd pushd popd"):
		if c.isNoopCd(args) && len(in.setup) == 0 {
			return in.unchanged(), true
		}
		c.changeDir(cmd, args, in)
		return c.afterCd(args, in).setUpBy(cmd), true
	case among(name, "read mapfile readarray"):
		items := in.inputItems()
		names := slices.DeleteFunc(slices.Clone(args[1:]), func(w word) bool { return !syntax.ValidName(w.text) })
		if len(names) > 1 {
			items = []string{unknown}
		}
		for _, w := range names {
			in.state = in.with(w.text, items)
		}
		return in.unchanged(), true
	case name == "unset", name == "printf" && hasOption(args[1:], "v", ""):
		for _, w := range args[1:] {
			in.state = in.with(w.text, []string{unknown})
		}
		return in.unchanged().setUpBy(cmd), true
	case among(name, "export declare typeset local readonly umask shopt"):
		c.globStar = c.globStar || name == "shopt" && slices.Contains(cmd.Words, "globstar")
		return in.unchanged().setUpBy(cmd), true
	}
	return outcome{}, false
}

// assign returns the state with the variables set.
func (c *collector) assign(assigns []*syntax.Assign, in scope) state {
	for _, a := range assigns {
		if a.Name == nil || a.Naked {
			continue
		}
		var values []string
		switch {
		case a.Append || a.Index != nil:
			values = []string{unknown}
		case a.Array != nil:
			for _, element := range a.Array.Elems {
				values = append(values, c.values([]word{in.word(element.Value)}, in)...)
			}
		case a.Value != nil:
			values = c.assignedValues(a.Value, in)
		}
		in.state = in.with(a.Name.Value, values)
	}
	return in.state
}

// withArguments returns the state in which the script of sh -c starts. The first of args is its $0.
func (c *collector) withArguments(args []word, in scope) state {
	state := in.state
	if len(args) == 0 {
		return state
	}
	values := c.values(args[1:], in)
	for _, name := range strings.Fields("@ * 1 2 3") {
		state = state.with(name, values)
	}
	for i, w := range args[:min(len(args), 10)] {
		if !w.appended || i == 0 {
			state = state.with(digits[i:i+1], c.values([]word{w}, in))
		}
	}
	return state
}

// inLoop returns the state at the start of a loop's body: a variable that the loop assigns may have any value.
func (s state) inLoop(loop syntax.Node) state {
	names := map[string]bool{}
	syntax.Walk(loop, func(n syntax.Node) bool {
		if a, ok := n.(*syntax.Assign); ok && a.Name != nil && s.vars[a.Name.Value] != nil {
			names[a.Name.Value] = true
		}
		return true
	})
	for name := range names {
		s = s.with(name, union(s.vars[name], []string{unknown}))
	}
	return s
}
