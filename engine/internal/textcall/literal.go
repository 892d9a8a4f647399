package textcall

import (
	"encoding/json"
	"strconv"
	"strings"
)

// One reader serves for Python's literals and Gemma's: they differ from JSON, and from each other, mostly in their
// quotes.

// pythonList reads the calls of [f(a=1), g()], after its opening bracket.
func (p *parser) pythonList() error {
	return p.sequence("]", func() error { return p.pythonArguments(p.name()) })
}

// atPythonCall reports whether a call of a known tool starts here.
func (p *parser) atPythonCall() bool {
	name := p.peekName()
	return name != "" && p.at(name+"(") && p.known(name)
}

// pythonArguments reads the parentheses after a tool's name.
func (p *parser) pythonArguments(name string) error {
	if name == "" || !p.accept("(") {
		return p.unexpected()
	}
	// A name alone, as in read(path), shows a signature.
	isCall := p.at(`"`) || p.at("'") || p.at(p.peekName()+"=")
	p.attempted = p.attempted || isCall && p.known(name)
	var args objectBuilder
	err := p.sequence(")", func() error {
		key := p.name()
		if key == "" || !p.acceptAfterSpace("=") {
			return errUnnamed
		}
		value, err := p.literal()
		args.add(key, value)
		return err
	})
	if err != nil {
		return err
	}
	p.add(name, args.object())
	return nil
}

// gemmaCall reads name{key:value}, after "call:".
func (p *parser) gemmaCall() error {
	name := p.name()
	if name == "" {
		return errNoName
	}
	if err := p.expect("{"); err != nil {
		return err
	}
	args, err := p.objectLiteral()
	if err != nil {
		return err
	}
	p.add(name, args)
	return nil
}

// sequence reads elements that are separated by commas, and the bracket that closes them.
func (p *parser) sequence(closing string, element func() error) error {
	for !p.acceptAfterSpace(closing) {
		p.skipSpace()
		if p.done() {
			return errTruncated
		}
		if err := element(); err != nil {
			return err
		}
		if !p.acceptAfterSpace(",") {
			return p.expect(closing)
		}
	}
	return nil
}

// literal reads a value, and returns it as JSON.
func (p *parser) literal() (json.RawMessage, error) {
	if p.depth == maxNesting {
		return nil, errMalformed
	}
	p.depth++
	defer func() { p.depth-- }()
	p.skipSpace()
	switch {
	case p.accept("{"):
		return p.objectLiteral()
	case p.accept("["):
		return p.listLiteral()
	case p.atString():
		text, err := p.stringLiteral()
		return encode(text), err
	}
	switch word := p.name(); word {
	case "True", "true", "False", "false", "null":
		return json.RawMessage(strings.ToLower(word)), nil
	case "None":
		return json.RawMessage("null"), nil
	case "":
		return nil, p.unexpected()
	default:
		if !json.Valid([]byte(word)) {
			return nil, errUnnamed
		}
		return json.RawMessage(word), nil
	}
}

func (p *parser) listLiteral() (json.RawMessage, error) {
	var items []string
	err := p.sequence("]", func() error {
		item, err := p.literal()
		items = append(items, string(item))
		return err
	})
	return json.RawMessage("[" + strings.Join(items, ",") + "]"), err
}

func (p *parser) objectLiteral() (json.RawMessage, error) {
	var fields objectBuilder
	err := p.sequence("}", func() error {
		key, err := p.key()
		if err != nil {
			return err
		}
		if err := p.expect(":"); err != nil {
			return err
		}
		value, err := p.literal()
		fields.add(key, value)
		return err
	})
	return fields.object(), err
}

// key reads the name of an object's field, which Gemma does not quote.
func (p *parser) key() (string, error) {
	if p.atString() {
		return p.stringLiteral()
	}
	key, _, _ := strings.Cut(p.peekName(), ":")
	if key == "" {
		return "", p.unexpected()
	}
	p.pos += len(key)
	return key, nil
}

func (p *parser) atString() bool {
	ahead := *p
	return ahead.acceptAny(`"`, `'`, `r"`, `r'`, `<|"|>`, "<escape>")
}

func (p *parser) stringLiteral() (string, error) {
	for _, quote := range []string{`<|"|>`, "<escape>"} {
		if p.accept(quote) {
			return p.until(quote)
		}
	}
	raw := p.accept("r")
	quote := p.rest()[:1]
	if triple := strings.Repeat(quote, 3); p.at(triple) {
		quote = triple
	}
	p.pos += len(quote)
	var text strings.Builder
	for !p.accept(quote) {
		switch {
		case p.done():
			return "", errTruncated
		case p.at(`\`) && len(p.rest()) > 1:
			text.WriteString(p.escape(raw))
		default:
			text.WriteByte(p.text[p.pos])
			p.pos++
		}
	}
	return text.String(), nil
}

// escape reads a backslash and what it applies to. As in Python, an unknown escape stands for itself.
func (p *parser) escape(raw bool) string {
	pair := p.rest()[:2]
	r, _, tail, err := strconv.UnquoteChar(p.rest(), pair[1])
	switch {
	case !raw && pair[1] == '\n':
		p.pos += len(pair)
		return ""
	case raw || err != nil:
		p.pos += len(pair)
		return pair
	}
	p.pos = len(p.text) - len(tail)
	return string(r)
}
