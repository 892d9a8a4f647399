package codemode

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"bulkhead/engine/internal/tool"
)

const (
	// maxTypeDepth is how deeply a signature shows types within types.
	maxTypeDepth = 8
	// maxSignature is the size past which a signature leaves out further members.
	maxSignature = 8 << 10
)

// schema is as much of a JSON Schema as a signature shows.
type schema struct {
	Type                 json.RawMessage
	Description          string
	Enum                 []json.RawMessage
	Const, Default       json.RawMessage
	Properties           map[string]*schema
	Required             []string
	Items                *schema
	AdditionalProperties *schema
	AnyOf, OneOf, AllOf  []*schema
	Ref                  string             `json:"$ref"`
	Defs                 map[string]*schema `json:"$defs"`
	Definitions          map[string]*schema
}

// signature returns a tool as TypeScript, on one line. With notes it has the descriptions and defaults of arguments.
func signature(t Tool, notes bool) string {
	result := ""
	if len(t.OutputSchema) > 0 {
		result = ": Promise<" + typeOf(t.OutputSchema, false) + ">"
	}
	args := typeOf(t.InputSchema, notes)
	if args == "any" || args == "object" {
		args = "{}"
	}
	return accessor(t.Server, t.Name) + "(" + args + ")" + result
}

func typeOf(raw json.RawMessage, notes bool) string {
	w := typeWriter{notes: notes}
	// Decoding skips a keyword of another shape, such as "items": true, and keeps the rest.
	_ = json.Unmarshal(raw, &w.root)
	w.write(&w.root, 0)
	return w.String()
}

type typeWriter struct {
	strings.Builder
	root  schema
	notes bool
	open  []string // the references that we are within
}

func (w *typeWriter) write(s *schema, depth int) {
	switch {
	case s == nil || depth > maxTypeDepth:
		w.WriteString("any")
	case s.Ref != "":
		w.reference(s.Ref, depth)
	case s.Const != nil:
		w.WriteString(literal(s.Const))
	case len(s.Enum) > 0:
		w.list(len(s.Enum), " | ", func(i int) { w.WriteString(literal(s.Enum[i])) })
	case len(s.Properties) > 0:
		w.object(s, depth)
	case len(s.AllOf) > 0:
		w.list(len(s.AllOf), " & ", func(i int) { w.write(s.AllOf[i], depth+1) })
	case len(s.AnyOf)+len(s.OneOf) > 0:
		choices := slices.Concat(s.AnyOf, s.OneOf)
		w.list(len(choices), " | ", func(i int) { w.write(choices[i], depth+1) })
	default:
		kinds := []string{""}
		if err := json.Unmarshal(s.Type, &kinds[0]); err != nil {
			_ = json.Unmarshal(s.Type, &kinds)
		}
		w.list(len(kinds), " | ", func(i int) { w.plain(kinds[i], s, depth) })
	}
}

func (w *typeWriter) reference(ref string, depth int) {
	name := ref[strings.LastIndexByte(ref, '/')+1:]
	if slices.Contains(w.open, name) {
		w.WriteString("any")
		return
	}
	w.open = append(w.open, name)
	w.write(cmp.Or(w.root.Defs[name], w.root.Definitions[name]), depth+1)
	w.open = w.open[:len(w.open)-1]
}

func (w *typeWriter) plain(kind string, s *schema, depth int) {
	switch {
	case kind == "array":
		w.WriteString("Array<")
		w.write(s.Items, depth+1)
		w.WriteString(">")
	case kind == "object" && s.AdditionalProperties != nil && s.AdditionalProperties.Type != nil:
		w.WriteString("Record<string, ")
		w.write(s.AdditionalProperties, depth+1)
		w.WriteString(">")
	case kind == "integer":
		w.WriteString("number")
	case slices.Contains([]string{"string", "number", "boolean", "null", "object"}, kind):
		w.WriteString(kind)
	default:
		w.WriteString("any")
	}
}

func (w *typeWriter) object(s *schema, depth int) {
	optional := func(name string) string {
		if slices.Contains(s.Required, name) {
			return ""
		}
		return "?"
	}
	names := slices.SortedFunc(maps.Keys(s.Properties), func(a, b string) int {
		return cmp.Or(cmp.Compare(optional(a), optional(b)), cmp.Compare(a, b))
	})
	w.WriteString("{")
	w.list(len(names), ", ", func(i int) {
		name := names[i]
		member := s.Properties[name]
		if !isIdentifier(name) {
			name = strconv.Quote(name)
		}
		w.WriteString(clip(name, 200) + optional(names[i]) + ": ")
		w.write(member, depth+1)
		w.note(member)
	})
	w.WriteString("}")
}

// note writes what a member means, while there is room to spare: the members that follow matter more.
func (w *typeWriter) note(s *schema) {
	if !w.notes || s == nil || w.Len() > maxSignature/2 {
		return
	}
	text := summary(s.Description, 300)
	if s.Default != nil {
		text = strings.TrimSpace(text + " default " + literal(s.Default))
	}
	if text != "" {
		w.WriteString(" /* " + text + " */")
	}
}

func (w *typeWriter) list(n int, separator string, item func(int)) {
	for i := range n {
		if i > 0 {
			w.WriteString(separator)
		}
		if w.Len() > maxSignature {
			w.WriteString("…")
			return
		}
		item(i)
	}
}

func literal(raw json.RawMessage) string { return summary(string(raw), 200) }

// accessor returns the expression by which a script reaches a tool.
func accessor(server, name string) string { return "tools" + member(server) + member(name) }

func member(name string) string {
	if isIdentifier(name) {
		return "." + name
	}
	return "[" + strconv.Quote(name) + "]"
}

func isIdentifier(name string) bool {
	const letters, digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$", "0123456789"
	return name != "" && !unicode.IsDigit(rune(name[0])) && strings.Trim(name, letters+digits) == ""
}

// summary returns the start of text, on one line.
func summary(text string, size int) string {
	return clip(strings.Join(strings.Fields(strings.ToValidUTF8(clip(text, 4*size), "")), " "), size)
}

// clip returns text if it has at most size bytes, and else its start and an ellipsis.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return tool.Head(text, size) + "…"
}
