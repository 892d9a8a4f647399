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

func (r reference) secret() bool { return r.variable == "" || soundsSecret(r.variable) }

// soundsSecret judges a variable, a header or a flag by its name.
func soundsSecret(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "_pat") || slices.ContainsFunc(
		[]string{"key", "token", "secret", "passw", "auth", "credential", "cookie", "dsn"},
		func(word string) bool { return strings.Contains(name, word) })
}

// placeholder is a reference as it is written.
type placeholder struct {
	text     string // all of it
	source   string // "env", "file" or "input"; "" in ${NAME}
	name     string
	fallback *string
}

// nextPlaceholder finds the first reference in s. The forms with a dollar count only if dollars is set, since in a
// rule for bash they are the shell's own.
func nextPlaceholder(s string, dollars bool) (before string, p placeholder, found bool) {
	for from := 0; ; {
		closer := strings.IndexByte(s[from:], '}')
		if closer < 0 {
			return s, placeholder{}, false
		}
		closer += from
		start := from + strings.LastIndexByte(s[from:closer], '{')
		if start >= from {
			dollar := dollars && start > 0 && s[start-1] == '$'
			if p, ok := parsePlaceholder(s[start+1:closer], dollar); ok {
				if dollar {
					start--
				}
				p.text = s[start : closer+1]
				return s[:start], p, true
			}
		}
		from = closer + 1
	}
}

func parsePlaceholder(inside string, dollar bool) (p placeholder, ok bool) {
	if path, ok := strings.CutPrefix(inside, "file:"); ok {
		return placeholder{source: "file", name: strings.TrimSpace(path)}, true
	}
	if name, fallback, ok := strings.Cut(inside, ":-"); ok {
		inside, p.fallback = name, &fallback
	}
	if p.source, p.name, ok = strings.Cut(inside, ":"); !ok {
		p.source, p.name = "", inside
	}
	p.name = strings.TrimSpace(p.name)
	switch {
	case p.source == "env":
		return p, p.name != ""
	case !dollar:
		return p, false
	}
	return p, p.source == "input" || p.source == "" && (p.name == "/" || isVariableName(p.name))
}

func isVariableName(s string) bool {
	const first = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return s != "" && strings.Contains(first, s[:1]) && strings.Trim(s, first+"0123456789") == ""
}

func placeholders(s string) (all []placeholder) {
	for {
		before, p, found := nextPlaceholder(s, true)
		if !found {
			return all
		}
		all, s = append(all, p), s[len(before)+len(p.text):]
	}
}

func hasReference(s string) bool {
	_, _, found := nextPlaceholder(s, true)
	return found
}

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
	if e.expanded += len(r.value); e.expanded > maxExpansion {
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

func absolute(path, base string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
