package shell

import (
	"maps"
	"strings"
)

// scope is what surrounds a statement.
type scope struct {
	source
	state
	depth, nesting, wrappers int
	// repeats says that it may run more than once.
	repeats bool
	// piped says that it is in a pipeline.
	piped bool
	// hasStdin says that something may be on its standard input.
	hasStdin bool
	// stdinFromFile says that this input may be the contents of a file.
	stdinFromFile bool
	// input works out the lines on its standard input. It is nil where they are not known.
	input func() []string
	// outer is the command that runs it, and remote says that this does so on another machine.
	outer  *Command
	remote bool
	// placeholder is the text, such as {}, that find or xargs replaces with each item of supplied.
	placeholder string
	supplied    []string
}

func (s scope) inputItems() []string {
	if s.input == nil {
		return []string{unknown}
	}
	return s.input()
}

// supplying returns the scope of a command that find or xargs runs on items.
func (s scope) supplying(placeholder string, items []string) scope {
	s.placeholder, s.supplied = placeholder, items
	s.repeats = true
	s.input = nil
	return s
}

func (s scope) withoutInput() scope {
	s.input = nil
	return s
}

func (s scope) isSupplied(w word) bool {
	return s.placeholder != "" && strings.Contains(w.text, s.placeholder)
}

// deferred returns the scope of a function or a trap, which runs later and in whatever state the shell is in by then.
func (s scope) deferred() scope {
	s.repeats = true
	s.maybeSkipped = true
	s.input = nil
	s.dirs = union(s.dirs, []string{unknown})
	s.state = s.merge(state{dirs: s.dirs, vars: map[string][]string{"HOME": s.valuesOf("HOME")}})
	return s
}

// withBinding returns the scope in which the folder and the variables of b have only the value that b gives them.
func (s scope) withBinding(b binding) scope {
	s.dirs = []string{b["PWD"]}
	s.vars = maps.Clone(s.vars)
	for name, value := range b {
		s.vars[name] = []string{value}
	}
	return s
}
