package schema

import (
	"slices"
	"strconv"
	"strings"
)

// describe copies the description, and adds the constraints that some provider would refuse as keywords.
func (r *rewriter) describe(out, s *value) {
	if description := s.get("description").string(); description != "" {
		note(out, r.spend(description))
	}
	keys := []string{"format", "pattern", "minLength", "maxLength", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "default"}
	if stringOptions(s) == nil || !slices.Contains(typesOf(s), "string") {
		keys = append(keys, "enum", "const")
	}
	for _, key := range []string{"minItems", "maxItems"} {
		if field := s.get(key); field.is(number) {
			if n, _ := strconv.ParseInt(field.text, 10, 64); n > maxCount && n < 1<<31-1 {
				keys = append(keys, key)
			}
		}
	}
	for _, key := range keys {
		if field := s.get(key); field != nil && (!field.is(literal) || field.text != "null") {
			note(out, "("+key+": "+r.spend(field.json())+")")
		}
	}
}

// spend charges text to the budget.
func (r *rewriter) spend(s string) string {
	r.budget -= len(s)
	return s
}

func note(s *value, words string) {
	s.set("description", newText(strings.TrimSpace(s.get("description").string()+" "+words)))
}

func alternatives(s *value) []*value {
	return slices.Concat(s.get("anyOf").list(), s.get("oneOf").list())
}

// typesOf returns the types that s names, or else the one that its keywords imply.
func typesOf(s *value) []string {
	var types []string
	for _, t := range append([]*value{s.get("type")}, s.get("type").list()...) {
		switch name := strings.ToLower(t.string()); name {
		case "object", "array", "string", "number", "integer", "boolean", "null":
			if !slices.Contains(types, name) {
				types = append(types, name)
			}
		}
	}
	switch {
	case len(types) > 0:
		return types
	case s.get("properties").is(object):
		return []string{"object"}
	case s.get("items") != nil || s.get("prefixItems") != nil:
		return []string{"array"}
	case stringOptions(s) != nil:
		return []string{"string"}
	}
	return nil
}

// stringOptions returns the values that s allows if all are strings that are not empty, as Gemini demands, and that
// hold no slash, as xAI does.
func stringOptions(s *value) *value {
	options := s.get("enum").list()
	if only := s.get("const"); only != nil {
		options = []*value{only}
	}
	if len(options) == 0 || slices.ContainsFunc(options, func(v *value) bool { return v.string() == "" || strings.Contains(v.text, "/") }) {
		return nil
	}
	return &value{kind: array, items: options}
}

func copyNumbers(out, s *value, counts bool, keys ...string) {
	for _, key := range keys {
		field := s.get(key)
		if !field.is(number) || len(field.text) > 32 {
			continue
		}
		// Generators write the limits of a machine's integers, which mean nothing and overflow some parsers.
		n, err := strconv.ParseFloat(field.text, 64)
		if err == nil && n > -1e15 && n < 1e15 && (!counts || n <= maxCount && strings.Trim(field.text, "0123456789") == "") {
			out.set(key, field)
		}
	}
}
