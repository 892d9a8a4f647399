package jsonc

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxDepth is how deep lists and objects may nest.
	maxDepth = 32
	// maxValues bounds the memory of a tree, and the work of whoever walks it.
	maxValues = 20_000
)

// Error is a mistake of syntax.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Parse reads one value. Text that holds nothing but comments gives nil. An error is an *Error.
func Parse(text string) (*Value, error) {
	p := &parser{text: text, line: 1}
	if err := p.skip(); err != nil || p.atEnd() {
		return nil, err
	}
	v, err := p.value(0)
	if err == nil {
		err = p.skip()
	}
	switch {
	case err != nil:
		return nil, err
	case p.atEnd():
		return v, nil
	case v.Kind == String && p.eat(':'):
		return nil, p.fail("the keys stand outside an object: put { and } around them")
	}
	return nil, p.fail("more text follows the end of the settings: look for a } too many")
}

type parser struct {
	text      string
	pos, line int
	values    int
}

func (p *parser) atEnd() bool  { return p.pos == len(p.text) }
func (p *parser) rest() string { return p.text[p.pos:] }

func (p *parser) fail(message string) error { return &Error{p.line, message} }

func (p *parser) eat(c byte) bool {
	if p.atEnd() || p.text[p.pos] != c {
		return false
	}
	p.pos++
	return true
}

func (p *parser) advance(n int) {
	p.line += strings.Count(p.rest()[:n], "\n")
	p.pos += n
}

// skip passes over comments and space, including the invisible kinds that come along from a web page.
func (p *parser) skip() error {
	for {
		rest := strings.TrimLeftFunc(p.rest(), func(r rune) bool {
			return unicode.IsSpace(r) || r == '\u200B' || r == '\uFEFF'
		})
		p.advance(len(p.rest()) - len(rest))
		switch {
		case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#"):
			comment, _, _ := strings.Cut(rest, "\n")
			p.advance(len(comment))
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				return p.fail("this comment is never closed: end it with */")
			}
			p.advance(len(comment) + len("/**/"))
		default:
			return nil
		}
	}
}

func (p *parser) value(depth int) (*Value, error) {
	if p.values++; p.values > maxValues {
		return nil, p.fail(fmt.Sprintf("there are more than %d values", maxValues))
	}
	v := &Value{Line: p.line, start: p.pos}
	var err error
	switch {
	case p.eat('{'):
		v.Kind = Object
		err = p.elements(v, '}', depth+1)
	case p.eat('['):
		v.Kind = Array
		err = p.elements(v, ']', depth+1)
	case strings.HasPrefix(p.rest(), `"`):
		v.Kind = String
		v.Text, err = p.string()
	default:
		err = p.literal(v)
	}
	v.end = p.pos
	return v, err
}

// elements reads the inside of an object or a list.
func (p *parser) elements(v *Value, closer byte, depth int) error {
	if depth > maxDepth {
		return p.fail(fmt.Sprintf("values nest more than %d deep", maxDepth))
	}
	for separated := true; ; {
		lastLine := p.line
		if err := p.skip(); err != nil {
			return err
		}
		switch {
		case p.eat(closer):
			return nil
		case p.atEnd():
			return p.fail(fmt.Sprintf("the text ends early: add the %c that closes line %d", closer, v.Line))
		case !separated && p.eat(','):
			if separated = true; v.Kind == Object {
				v.Members[len(v.Members)-1].comma = p.pos - 1
			}
		case !separated:
			return &Error{lastLine, fmt.Sprintf("a comma or a %c is missing after this value", closer)}
		default:
			if err := p.element(v, depth); err != nil {
				return err
			}
			separated = false
		}
	}
}

func (p *parser) element(parent *Value, depth int) (err error) {
	if parent.Kind == Array {
		item, err := p.value(depth)
		parent.Items = append(parent.Items, item)
		return err
	}
	m := Member{Line: p.line, start: p.pos}
	if !strings.HasPrefix(p.rest(), `"`) {
		return p.unexpected("a key in double quotes")
	}
	if m.Key, err = p.string(); err != nil {
		return err
	}
	if err := p.skip(); err != nil {
		return err
	}
	if !p.eat(':') {
		return &Error{m.Line, "a colon is missing after the key"}
	}
	if err := p.skip(); err != nil {
		return err
	}
	m.Value, err = p.value(depth)
	parent.Members = append(parent.Members, m)
	return err
}

func (p *parser) string() (text string, err error) {
	rest := p.rest()
	for i := 1; i < len(rest) && rest[i] != '\n'; i++ {
		switch rest[i] {
		case '\\':
			i++
		case '"':
			if json.Unmarshal([]byte(strings.ReplaceAll(rest[:i+1], "\t", `\t`)), &text) != nil {
				return "", p.fail(`this string has a stray backslash or a control character: in a Windows path write \\ or /`)
			}
			p.pos += i + 1
			return text, nil
		}
	}
	return "", p.fail(`this string is not closed on its line: end it with "`)
}

func (p *parser) literal(v *Value) error {
	after := strings.TrimLeftFunc(p.rest(), func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("+-.", r)
	})
	word := p.rest()[:len(p.rest())-len(after)]
	switch v.Text = strings.ToLower(word); {
	case v.Text == "true" || v.Text == "false":
		v.Kind = Bool
	case v.Text == "null":
		v.Kind = Null
	case json.Valid([]byte(word)):
		v.Kind, v.Text = Number, word
	default:
		return p.unexpected("a value (text goes in double quotes)")
	}
	p.pos += len(word)
	return nil
}

func (p *parser) unexpected(wanted string) error {
	switch r, _ := utf8.DecodeRuneInString(p.rest()); {
	case strings.ContainsRune("'‘’“”„«", r):
		return p.fail(`these are single or curly quotes: use straight double quotes (")`)
	case r == '`':
		return p.fail("this is a Markdown fence or a backtick: remove it")
	case r == ',':
		return p.fail("there is a comma too many, or a value is missing before it")
	case strings.HasPrefix(p.rest(), "<<<<<<<"):
		return p.fail("this is a merge conflict: resolve it")
	}
	return p.fail("expected " + wanted)
}
