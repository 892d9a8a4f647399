package textcall

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// jsonValue reads one value, and returns it without space.
func (p *parser) jsonValue() (json.RawMessage, error) {
	decoder := json.NewDecoder(strings.NewReader(p.rest()))
	var raw json.RawMessage
	err := decoder.Decode(&raw)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		p.pos = min(p.pos+int(syntax.Offset), len(p.text))
		return nil, fmt.Errorf("the call's JSON is not valid: %w", err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		p.pos = len(p.text)
		return nil, errTruncated
	}
	p.pos += int(decoder.InputOffset())
	return compact(raw), err
}

// jsonArguments reads the arguments of a call whose name has been read.
func (p *parser) jsonArguments(name string) error {
	p.attempted = p.attempted || p.known(name)
	args, err := p.jsonValue()
	if err != nil {
		return err
	}
	if args[0] != '{' {
		return errArguments
	}
	p.add(name, args)
	return nil
}

// jsonCalls reads an object that is a call, or a list of them.
func (p *parser) jsonCalls() error {
	start := p.rest()
	raw, err := p.jsonValue()
	if err != nil {
		p.attempted = p.attempted || p.known(leadingName(start))
		return err
	}
	var message struct {
		Calls json.RawMessage `json:"tool_calls"`
	}
	if err := json.Unmarshal(raw, &message); err == nil && message.Calls != nil {
		raw = message.Calls
	}
	var list []json.RawMessage
	if err := json.Unmarshal(raw, &list); err != nil {
		list = []json.RawMessage{raw}
	}
	for _, call := range list {
		if err := p.jsonCall(call); err != nil {
			return err
		}
	}
	return nil
}

// object is a JSON object whose fields are taken out as they are understood.
type object map[string]json.RawMessage

// take removes and returns the first of the named fields that is there.
func (o object) take(names ...string) json.RawMessage {
	for _, name := range names {
		if value, ok := o[name]; ok {
			delete(o, name)
			return value
		}
	}
	return nil
}

func (p *parser) jsonCall(raw json.RawMessage) error {
	var fields, wrapped object
	if err := json.Unmarshal(raw, &fields); err != nil {
		return errData
	}
	if err := json.Unmarshal(fields["function"], &wrapped); err == nil {
		fields = wrapped
	}
	var name string
	rawName := fields.take("name", "tool_name", "tool", "function")
	if err := json.Unmarshal(rawName, &name); err != nil || name == "" {
		return errData
	}
	args := fields.take("arguments", "parameters", "args", "input")
	if args == nil {
		if p.ambiguous {
			return errData
		}
		// The arguments, if there are any, stand beside the name.
		p.add(name, encode(fields))
		return nil
	}
	for _, label := range []string{"id", "type", "index", "call_id", "tool_call_id"} {
		delete(fields, label)
	}
	if p.ambiguous && (isSchema(args) || args[0] == '[') {
		return errData
	}
	p.attempted = p.attempted || p.known(name)
	if len(fields) > 0 {
		return errData
	}
	args, err := argumentObject(args)
	if err != nil {
		return err
	}
	p.add(name, args)
	return nil
}

// isSchema tells the parameters in a tool's definition from the arguments of a call.
func isSchema(raw json.RawMessage) bool {
	var fields object
	err := json.Unmarshal(raw, &fields)
	return err == nil && string(fields["type"]) == `"object"` && fields["properties"] != nil
}

// argumentObject returns arguments that are given as an object, as a string that holds one, or as nothing.
func argumentObject(raw json.RawMessage) (json.RawMessage, error) {
	var inner string
	if err := json.Unmarshal(raw, &inner); err == nil {
		raw = json.RawMessage(strings.TrimSpace(inner))
	}
	switch {
	case len(raw) == 0 || string(raw) == "[]":
		return json.RawMessage("{}"), nil
	case raw[0] != '{' || !json.Valid(raw):
		return nil, errArguments
	}
	return compact(raw), nil
}

// leadingName returns the name in broken JSON that starts as a call does: with a name, and then its arguments.
func leadingName(text string) string {
	words := strings.FieldsFunc(text[:min(len(text), 2*maxName)], func(r rune) bool {
		return strings.ContainsRune(`[{"':,`+space, r)
	})
	for len(words) > 0 && (words[0] == "type" || words[0] == "function") {
		words = words[1:]
	}
	if len(words) < 3 || words[0] != "name" && words[0] != "tool" {
		return ""
	}
	switch words[2] {
	case "arguments", "parameters", "args", "input":
		return words[1]
	}
	return ""
}

func compact(valid json.RawMessage) json.RawMessage {
	var out bytes.Buffer
	_ = json.Compact(&out, valid)
	return out.Bytes()
}

// encode returns JSON in which <, > and & stand for themselves, as the model wrote them.
func encode[T string | object](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // an object's fields are valid
	return bytes.TrimSpace(out.Bytes())
}

// objectBuilder builds a JSON object, with its fields in the order in which they are added.
type objectBuilder struct{ text []byte }

func (m *objectBuilder) add(name string, value json.RawMessage) {
	if len(m.text) > 0 {
		m.text = append(m.text, ',')
	}
	m.text = fmt.Appendf(m.text, "%s:%s", encode(name), value)
}

func (m *objectBuilder) object() json.RawMessage { return fmt.Appendf(nil, "{%s}", m.text) }
