package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bulkhead/engine"
)

// field is a property of a form, as MCP's elicitation describes one: a string, a number, a boolean, or one or several of
// a list of strings.
type field struct {
	Type        string          `json:"type"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	Default     json.RawMessage `json:"default"`
	Enum        []string        `json:"enum"`
	EnumNames   []string        `json:"enumNames"`
	OneOf       []option        `json:"oneOf"`
	AnyOf       []option        `json:"anyOf"`
	Items       *field          `json:"items"`

	name     string
	required bool
}

type option struct {
	Value       string `json:"const"`
	Title       string `json:"title"`
	Description string `json:"description"`
}

// fill asks for each field, and then whether to send them.
func (c *console) fill(ctx context.Context, schema json.RawMessage) (engine.Answer, error) {
	fields, err := parseForm(schema)
	if err != nil {
		c.out.printf("Declined, since the form cannot be read: %v\n", err)
		return engine.Answer{Choice: engine.Decline}, nil
	}
	values := map[string]json.RawMessage{}
	for _, f := range fields {
		value, err := c.fillField(ctx, f)
		if err != nil {
			return engine.Answer{}, err
		}
		if value != nil {
			values[f.name] = value
		}
	}
	answer, err := c.consent(ctx, "Send this answer?")
	if answer.Choice == engine.Accept {
		answer.Content, err = json.Marshal(values)
	}
	return answer, err
}

// fillField returns nil for a field that is left out.
func (c *console) fillField(ctx context.Context, f field) (json.RawMessage, error) {
	c.quote(f.Description)
	for i, o := range f.options() {
		c.out.printf("  %d  %s\n", i+1, oneLine(cmp.Or(o.Title, o.Value)+" "+o.Description))
	}
	for {
		line, err := c.ask(ctx, oneLine(cmp.Or(f.Title, f.name)+f.hint())+": ")
		switch {
		case err != nil:
			return nil, err
		case line == "" && (f.Default != nil || !f.required):
			return f.Default, nil
		case line == "":
			c.out.write("This one is needed. Ctrl-D leaves the form.\n")
			continue
		}
		value, err := f.parse(line)
		if err == nil {
			return value, nil
		}
		c.out.printf("%v\n", err)
	}
}

// parseForm keeps the fields in the order in which they were written, which a map would lose.
func parseForm(schema json.RawMessage) ([]field, error) {
	var form struct {
		Properties json.RawMessage `json:"properties"`
		Required   []string        `json:"required"`
	}
	if err := json.Unmarshal(schema, &form); err != nil {
		return nil, err
	}
	d := json.NewDecoder(bytes.NewReader(form.Properties))
	if open, _ := d.Token(); open != json.Delim('{') {
		return nil, nil
	}
	var fields []field
	for d.More() {
		key, err := d.Token()
		if err != nil {
			return nil, err
		}
		name, _ := key.(string)
		f := field{name: name, required: slices.Contains(form.Required, name)}
		if err := d.Decode(&f); err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	return fields, nil
}

func (f field) options() []option {
	if f.Items != nil {
		return f.Items.options()
	}
	options := slices.Concat(f.OneOf, f.AnyOf)
	for i, value := range f.Enum {
		o := option{Value: value}
		if i < len(f.EnumNames) {
			o.Title = f.EnumNames[i]
		}
		options = append(options, o)
	}
	return options
}

func (f field) hint() string {
	hint := ""
	switch f.Type {
	case "boolean":
		hint = " (y/n)"
	case "array":
		hint = " (several, with commas)"
	}
	switch {
	case f.Default != nil:
		hint += " [" + string(f.Default) + "]"
	case !f.required:
		hint += " (optional)"
	}
	return hint
}

// parse turns what was typed into the field's value.
func (f field) parse(line string) (json.RawMessage, error) {
	switch f.Type {
	case "boolean":
		switch strings.ToLower(line) {
		case "y", "yes", "true":
			return json.Marshal(true)
		case "n", "no", "false":
			return json.Marshal(false)
		}
		return nil, errors.New("type y or n")
	case "integer":
		if n, err := strconv.ParseInt(line, 10, 64); err == nil {
			return json.Marshal(n)
		}
		return nil, errors.New("type a whole number")
	case "number":
		if n, err := strconv.ParseFloat(line, 64); err == nil {
			return json.Marshal(n)
		}
		return nil, errors.New("type a number")
	case "array":
		var values []string
		for part := range strings.SplitSeq(line, ",") {
			value, err := f.pick(strings.TrimSpace(part))
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
		return json.Marshal(values)
	}
	value, err := f.pick(line)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// pick takes an option's number or its words, and any text where there are no options.
func (f field) pick(text string) (string, error) {
	options := f.options()
	if len(options) == 0 {
		return text, nil
	}
	if n, err := strconv.Atoi(text); err == nil && n >= 1 && n <= len(options) {
		return options[n-1].Value, nil
	}
	for _, o := range options {
		if strings.EqualFold(text, o.Value) || text != "" && strings.EqualFold(text, o.Title) {
			return o.Value, nil
		}
	}
	return "", fmt.Errorf("type a number from 1 to %d", len(options))
}
