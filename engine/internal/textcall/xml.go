package textcall

import (
	"encoding/json"
	"strings"

	"bulkhead/engine/internal/model/schema"
)

// These forms only look like XML. Their values are not escaped, and all are text until a schema gives them a type.

// function reads <function=name>, which holds either JSON or a <parameter=name> for each argument.
func (p *parser) function(f form) error {
	name, err := p.toolInTag()
	if err != nil {
		return err
	}
	p.skipSpace()
	if p.at("{") {
		err := p.jsonArguments(name)
		p.acceptAfterSpace(f.close)
		return err
	}
	var args objectBuilder
	for !p.acceptAfterSpace(f.close) && !p.at("</tool_call>") {
		if err := p.expect("<parameter="); err != nil {
			return err
		}
		key, _, err := p.restOfTag()
		if err != nil {
			return err
		}
		value, err := p.value("<parameter=", "</parameter>", "<parameter=", f.close, "</tool_call>")
		if err != nil {
			return err
		}
		args.add(key, encode(trimNewlines(value)))
		p.skipSpace()
	}
	p.addTyped(name, args.object())
	return nil
}

// invoke reads <invoke name="…">, which holds a <parameter name="…"> for each argument. DeepSeek puts a prefix before
// the name of each tag, and says whether a value is a string.
func (p *parser) invoke(f form) error {
	name, err := p.toolInTag()
	if err != nil {
		return err
	}
	opening := strings.Replace(f.open, "invoke", "parameter", 1)
	closing := strings.Replace(f.close, "invoke", "parameter", 1)
	var args objectBuilder
	for !p.acceptAfterSpace(f.close) {
		if err := p.expect(opening); err != nil {
			return err
		}
		key, attributes, err := p.restOfTag()
		if err != nil {
			return err
		}
		value, err := p.value(opening, closing, opening, f.close)
		if err != nil {
			return err
		}
		switch {
		case attributes == `string="true"`:
			args.add(key, encode(value))
		case attributes == `string="false"` && json.Valid([]byte(value)):
			args.add(key, compact([]byte(value)))
		default:
			args.add(key, encode(trimPairedNewlines(value)))
		}
	}
	p.addTyped(name, args.object())
	return nil
}

// keysAndValues reads GLM's pairs of <arg_key> and <arg_value>, up to the end of the section f.
func (p *parser) keysAndValues(name string, f form) error {
	var args objectBuilder
	for !p.at(f.close) {
		if err := p.expect("<arg_key>"); err != nil {
			return err
		}
		key, err := p.until("</arg_key>")
		if err != nil {
			return err
		}
		if err := p.expect("<arg_value>"); err != nil {
			return err
		}
		value, err := p.value("<arg_value>", "</arg_value>", "<arg_key>", f.close)
		if err != nil {
			return err
		}
		args.add(strings.TrimSpace(key), encode(trimPairedNewlines(value)))
		p.skipSpace()
	}
	p.addTyped(name, args.object())
	return nil
}

// toolInTag reads the rest of the tag that opens a call.
func (p *parser) toolInTag() (string, error) {
	name, _, err := p.restOfTag()
	p.attempted = p.attempted || p.known(name)
	if p.depth == 1 {
		p.body = p.pos
	}
	return name, err
}

// restOfTag reads a name, in quotes or not, and what else stands before the tag's ">".
func (p *parser) restOfTag() (name, attributes string, err error) {
	rest := p.rest()
	inside, _, closed := strings.Cut(rest[:min(len(rest), maxName)], ">")
	p.pos += len(inside)
	if !closed || strings.ContainsAny(inside, "<\n") {
		return "", "", p.unexpected()
	}
	p.pos += len(">")
	name, attributes, _ = strings.Cut(strings.TrimSpace(inside), " ")
	name = strings.Trim(name, `"'`)
	if name == "" {
		return "", "", errMalformed
	}
	return name, attributes, nil
}

// value reads up to the closing tag of an argument. The value may hold such tags itself, so a closing tag counts only if
// it has no partner within the value, and one of the tags in next follows it.
func (p *parser) value(opening, closing string, next ...string) (string, error) {
	start := p.pos
	nested := 0
	for {
		if _, err := p.until("<"); err != nil {
			return "", problem("an argument lacks its " + closing)
		}
		p.pos -= len("<")
		before := p.text[start:p.pos]
		switch {
		case p.accept(opening):
			// One in the middle of a sentence is only mentioned.
			before = strings.TrimRight(before, " \t")
			if strings.HasSuffix(before, ">") || strings.HasSuffix(before, "\n") {
				nested++
			}
		case !p.accept(closing):
			p.pos += len("<")
		case nested > 0:
			nested--
		case p.followedBy(next):
			return before, nil
		}
	}
}

// followedBy reports whether, after space, the text ends or has one of tokens.
func (p *parser) followedBy(tokens []string) bool {
	ahead := *p
	ahead.skipSpace()
	return ahead.done() || ahead.acceptAny(tokens...)
}

// trimNewlines removes the line ends that put a value on lines of its own.
func trimNewlines(value string) string {
	newline := "\n"
	if strings.HasPrefix(value, "\r\n") {
		newline = "\r\n"
	}
	return strings.TrimSuffix(strings.TrimPrefix(value, newline), newline)
}

// trimPairedNewlines is trimNewlines for forms whose values normally touch their tags. It trims only a value that both
// starts and ends with a line end: otherwise a final line end belongs to the value.
func trimPairedNewlines(value string) string {
	startsLine := strings.HasPrefix(value, "\n") || strings.HasPrefix(value, "\r\n")
	if startsLine && strings.HasSuffix(value, "\n") {
		return trimNewlines(value)
	}
	return value
}

// addTyped adds a call whose values are strings, with the types that its tool's schema gives them.
func (p *parser) addTyped(name string, args json.RawMessage) {
	for _, t := range p.tools {
		if t.Name == name {
			args = schema.Coerce(t.Schema, args)
			break
		}
	}
	p.add(name, args)
}
