// Package jsonc reads JSON with comments and trailing commas, as people write it in settings.
//
// hujson parses it. This package adds what settings need: a few more slips forgiven, limits, a line for every key, errors
// that advise without quoting the text (which may be a secret), and edits that leave comments and layout alone.
package jsonc

import (
	"encoding/json"
	"strings"
)

// Kind is the type of a value, in words that fit a message.
type Kind string

// The kinds of JSON.
const (
	Null   Kind = "null"
	Bool   Kind = "true or false"
	Number Kind = "a number"
	String Kind = "a string"
	Array  Kind = "a list"
	Object Kind = "an object"
)

// Value is one JSON value.
type Value struct {
	Kind Kind
	// Text is the content of a string, or the spelling of another scalar.
	Text    string
	Items   []*Value
	Members []Member // in order, repeated keys included
	Line    int

	start, end int
}

// Member is one key of an object with its value.
type Member struct {
	Key   string
	Line  int
	Value *Value

	start int
	comma int // offset of the comma after the value, or 0
}

// String returns v as compact, standard JSON.
func (v *Value) String() string {
	var parts []string
	switch v.Kind {
	case String:
		return quote(v.Text)
	case Array:
		for _, item := range v.Items {
			parts = append(parts, item.String())
		}
		return "[" + strings.Join(parts, ",") + "]"
	case Object:
		for _, m := range v.Members {
			parts = append(parts, quote(m.Key)+":"+m.Value.String())
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return v.Text
}

func quote(s string) string {
	var b strings.Builder
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	_ = e.Encode(s) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}
