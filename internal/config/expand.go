package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/internal/config/jsonc"
	"bulkhead/internal/textfile"
)

const (
	maxReferencedFile = 64 << 10
	// maxExpansion bounds all that the references of one settings file bring in.
	maxExpansion = 4 << 20
)

// expander gives values to the references in a trusted file.
type expander struct {
	env       Env
	home      string
	folder    string // of the settings file; {file:…} starts here
	workspace string
	read      func(path string, limit int) (string, error)
	expanded  int
}

// reference is one place where a value came from outside the file.
type reference struct {
	path     []string // of the key that holds it
	variable string   // "" for a file
	value    string
}

func (r reference) secret() bool { return r.variable == "" || hasSecretName(r.variable) }

// expand returns the text of a scalar with its references replaced. What they bring in is not expanded again.
func (b *binder) expand(v *jsonc.Value) (string, bool) {
	if b.expander == nil {
		return v.Text, true
	}
	dollars := len(b.path) == 0 || !isOneOf(b.path[0], "permissions")
	var out strings.Builder
	for rest := v.Text; ; {
		before, p, found := nextPlaceholder(rest, dollars)
		out.WriteString(before)
		if !found {
			return out.String(), true
		}
		rest = rest[len(before)+len(p.text):]
		if p.text[0] == '$' && strings.HasSuffix(before, "$") {
			out.WriteString(p.text[1:]) // $${NAME} is how to write ${NAME}
			continue
		}
		value, err := b.resolve(p)
		if err != nil {
			b.fault(v.Line, "%v", err)
			return "", false
		}
		out.WriteString(value)
	}
}

func (b *binder) resolve(p placeholder) (value string, err error) {
	e := b.expander
	r := reference{path: slices.Clone(b.path)}
	predefined, isPredefined := e.predefined(p.name)
	switch {
	case p.source == "" && isPredefined:
		return predefined, nil
	case p.source == "input":
		return "", errors.New("bulkhead cannot prompt for ${input:…}: write {env:NAME} or {file:PATH} there")
	case p.source == "file":
		r.value, err = e.file(p.name)
	default:
		r.variable = p.name
		r.value, err = e.variable(p)
	}
	e.expanded += len(r.value)
	if e.expanded > maxExpansion {
		return "", fmt.Errorf("the references in this file bring in more than %d MiB", maxExpansion>>20)
	}
	b.references = append(b.references, r)
	return r.value, err
}

// predefined knows the variables that editors offer in their own server lists.
func (e *expander) predefined(name string) (string, bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR":
		return e.workspace, true
	case "workspaceFolderBasename":
		return filepath.Base(e.workspace), true
	case "userHome":
		return e.home, true
	case "pathSeparator", "/":
		return string(os.PathSeparator), true
	}
	return "", false
}

func (e *expander) variable(p placeholder) (string, error) {
	value, set := e.env.lookup(p.name)
	switch {
	case value == "" && p.fallback != nil:
		return *p.fallback, nil
	case set:
		return value, nil
	case p.name == "HOME" && e.home != "":
		return e.home, nil
	case !isVariableName(p.name):
		return "", errors.New("{env:…} takes the name of a variable, not its value")
	}
	return "", fmt.Errorf("the variable %s is not set: set it where the editor starts, or give a default as in {env:NAME:-default}", shownKey(p.name))
}

func (e *expander) file(name string) (string, error) {
	path := absolute(expandHome(name, e.home), e.folder)
	text, err := e.read(path, maxReferencedFile)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", printable(path), textfile.Cause(err))
	}
	return strings.TrimSpace(text), nil
}
