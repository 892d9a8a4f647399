package jsonc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	// maxDepth is how deep lists and objects may nest.
	maxDepth = 32
	// maxValues bounds the memory of a tree, and the work of whoever walks it.
	maxValues = 20_000
)

// Parse reads one value. Text that holds nothing but comments gives nil. An error is an *Error.
func Parse(text string) (*Value, error) {
	d, err := normalize(text)
	if err != nil || len(bytes.TrimSpace(d.plain)) == 0 {
		return nil, err
	}
	root, err := hujson.Parse(d.plain)
	if err != nil {
		return nil, d.explain(err)
	}
	b := builder{document: d, line: 1}
	v := b.value(root)
	if b.values > maxValues {
		return nil, tooManyValues(b.line)
	}
	return v, nil
}

func tooManyValues(line int) error {
	return &Error{line, fmt.Sprintf("there are more than %d values", maxValues)}
}

// builder makes a Value of hujson's tree. It visits the values in the order of the text.
type builder struct {
	*document
	values int
	// line is that of offset, the start of the latest key or value.
	line, offset int
}

func (b *builder) lineAt(offset int) int {
	b.line += strings.Count(b.text[b.offset:offset], "\n")
	b.offset = offset
	return b.line
}

func (b *builder) value(from hujson.Value) *Value {
	b.values++
	v := &Value{Line: b.lineAt(from.StartOffset), start: from.StartOffset, end: from.EndOffset}
	switch content := from.Value.(type) {
	case *hujson.Object:
		v.Kind = Object
		for _, m := range content.Members {
			v.Members = append(v.Members, b.member(m))
		}
	case *hujson.Array:
		v.Kind = Array
		for _, item := range content.Elements {
			v.Items = append(v.Items, b.value(item))
		}
	case hujson.Literal:
		v.Kind, v.Text = b.scalar(from, content)
	}
	return v
}

func (b *builder) member(from hujson.ObjectMember) Member {
	m := Member{Key: b.string(from.Name), Line: b.lineAt(from.Name.StartOffset), start: from.Name.StartOffset}
	m.Value = b.value(from.Value)
	after := bytes.TrimLeft(b.plain[m.Value.end:], space)
	if after[0] == ',' {
		m.comma = len(b.plain) - len(after)
	}
	return m
}

func (b *builder) scalar(from hujson.Value, literal hujson.Literal) (Kind, string) {
	switch literal.Kind() {
	case '"':
		return String, b.string(from)
	case 't', 'f':
		return Bool, string(literal)
	case 'n':
		return Null, string(literal)
	}
	return Number, b.text[from.StartOffset:from.EndOffset]
}

// string decodes a string from the user's own text, where it may hold tabs.
func (b *builder) string(from hujson.Value) (s string) {
	quoted := strings.ReplaceAll(b.text[from.StartOffset:from.EndOffset], "\t", `\t`)
	_ = json.Unmarshal([]byte(quoted), &s) // hujson has checked it
	return s
}
