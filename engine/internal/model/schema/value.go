package schema

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// value is JSON that keeps the order of an object's keys, since models fill in arguments in the order they are listed.
// Its accessors take nil as a value that is absent.
type value struct {
	kind   kind
	text   string // a string's content, or a literal's source
	keys   []string
	fields map[string]*value
	items  []*value
}

type kind int

const (
	absent kind = iota
	literal
	number
	text
	array
	object
)

func newObject() *value       { return &value{kind: object, fields: map[string]*value{}} }
func newText(s string) *value { return &value{kind: text, text: s} }

func (v *value) is(k kind) bool { return v != nil && v.kind == k }

func (v *value) get(key string) *value {
	if v == nil {
		return nil
	}
	return v.fields[key]
}

func (v *value) string() string {
	if !v.is(text) {
		return ""
	}
	return v.text
}

func (v *value) list() []*value {
	if v == nil {
		return nil
	}
	return v.items
}

func (v *value) names() []string {
	if v == nil {
		return nil
	}
	return v.keys
}

func (v *value) set(key string, field *value) {
	if _, ok := v.fields[key]; !ok {
		v.keys = append(v.keys, key)
	}
	v.fields[key] = field
}

// at follows a JSON pointer.
func (v *value) at(pointer string) *value {
	for _, step := range strings.Split(pointer, "/")[1:] {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(v.list()) {
			v = v.items[i]
		} else {
			v = v.get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	return v
}

// parse returns nil for what is not JSON.
func parse(raw []byte) *value {
	if !json.Valid(raw) {
		return nil
	}
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	return next(d)
}

func next(d *json.Decoder) *value {
	token, _ := d.Token() // the input is valid
	switch t := token.(type) {
	case string:
		return newText(t)
	case json.Number:
		return &value{kind: number, text: t.String()}
	case bool:
		return &value{kind: literal, text: strconv.FormatBool(t)}
	case json.Delim:
		v := &value{kind: array}
		if t == '{' {
			v = newObject()
		}
		for d.More() {
			item := next(d)
			if t == '{' {
				v.set(item.text, next(d))
			} else {
				v.items = append(v.items, item)
			}
		}
		_, _ = d.Token()
		return v
	}
	return &value{kind: literal, text: "null"}
}

func (v *value) appendTo(out []byte) []byte {
	switch v.kind {
	case text:
		var quoted bytes.Buffer
		e := json.NewEncoder(&quoted)
		e.SetEscapeHTML(false)
		_ = e.Encode(v.text) // a string always encodes
		return append(out, bytes.TrimSpace(quoted.Bytes())...)
	case array:
		out = append(out, '[')
		for i, item := range v.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendTo(out)
		}
		return append(out, ']')
	case object:
		out = append(out, '{')
		for i, key := range v.keys {
			if i > 0 {
				out = append(out, ',')
			}
			out = v.fields[key].appendTo(append(newText(key).appendTo(out), ':'))
		}
		return append(out, '}')
	default:
		return append(out, v.text...)
	}
}

func (v *value) json() string { return string(v.appendTo(nil)) }
