package config

import "strings"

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
	p.source, p.name, ok = strings.Cut(inside, ":")
	if !ok {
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

// bareVariable recognises the $NAME of Gemini CLI. It must be in capitals and be the whole value or token, since a
// dollar is also common in passwords.
func bareVariable(text string) (before, name string, ok bool) {
	before, name, _ = strings.Cut(text, "$")
	return before, name, (before == "" || before == "Bearer ") && isVariableName(name) && name == strings.ToUpper(name)
}
