package mcpsession

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"bulkhead/mcpsession/internal/bounded"
	"bulkhead/mcpsession/internal/wire"
)

// maxWarnings is how many entries left out of a list are named.
const maxWarnings = 10

// catalog is what a server offers. Once published it does not change. Its
// fields are exported for the store's JSON.
type catalog struct {
	Instructions string
	HasResources bool
	Tools        list[Tool]
	Prompts      list[Prompt]
	Resources    list[Resource]
	Templates    list[Template]
}

type list[T any] struct {
	Items    []T
	Warnings []string
}

// collect parses each entry by itself, so that a bad one is left out alone.
func (how listing[T]) collect(raws []json.RawMessage, cut string) list[T] {
	var l list[T]
	l.Items = slices.Grow(l.Items, len(raws))
	seen, rejected := make(map[string]bool, len(raws)), 0
	for _, raw := range raws {
		item, id, err := how.parse(raw)
		switch {
		case id == "":
			err = errors.New("it has no name")
		case seen[id]:
			err = errors.New("it is listed twice, and the first is used")
		}
		if err == nil {
			l.Items, seen[id] = append(l.Items, item), true
			continue
		}
		rejected++
		if rejected <= maxWarnings {
			l.Warnings = append(l.Warnings, fmt.Sprintf("The %s %q is left out: %v.", how.noun, id, err))
		}
	}
	if rejected > maxWarnings {
		l.Warnings = append(l.Warnings, fmt.Sprintf("%d more %ss are left out.", rejected-maxWarnings, how.noun))
	}
	if cut != "" {
		l.Warnings = append(l.Warnings, fmt.Sprintf("The list of %ss is incomplete: %s.", how.noun, cut))
	}
	l.Items = slices.Clip(l.Items) // it is shared, so nobody may append in place
	return l
}

func parseTool(raw json.RawMessage, mirrored bool) (Tool, string, error) {
	var t struct {
		Name, Title, Description  string
		InputSchema, OutputSchema json.RawMessage
		Meta                      json.RawMessage `json:"_meta"`
		Execution                 struct{ TaskSupport string }
		Annotations               struct {
			Title        string
			ReadOnlyHint bool
		}
	}
	var meta struct{ UI struct{ Visibility []string } }
	decodeLenient(raw, &t)
	if t.Meta != nil {
		decodeLenient(t.Meta, &meta)
	}
	schema, err := inputSchema(t.InputSchema)
	if err == nil && mirrored {
		_, err = wire.Mirrors(schema)
	}
	return Tool{
		Name: t.Name, Title: cmp.Or(t.Title, t.Annotations.Title), Description: t.Description,
		InputSchema: schema, OutputSchema: ifObject(t.OutputSchema), Meta: ifObject(t.Meta),
		ReadOnly: t.Annotations.ReadOnlyHint,
		AppOnly:  meta.UI.Visibility != nil && !slices.Contains(meta.UI.Visibility, "model"),
		asTask:   t.Execution.TaskSupport == "required",
	}, t.Name, err
}

// inputSchema returns a valid schema untouched, and repairs the mistakes that common
// JSON encoders make: null or [] for something empty, and a missing type. One
// bad schema would make a model's provider refuse the whole request.
func inputSchema(raw json.RawMessage) (json.RawMessage, error) {
	keywords := map[string]json.RawMessage{}
	if err := decodeIfPresent(raw, &keywords); err != nil {
		return nil, errors.New("its input schema is not an object")
	}
	repaired := false
	repair := func(keyword, value string) { keywords[keyword], repaired = json.RawMessage(value), true }
	if absent(keywords["type"]) {
		repair("type", `"object"`)
	}
	if p := string(keywords["properties"]); p == "null" || p == "[]" {
		repair("properties", "{}")
	}
	if string(keywords["required"]) == "null" {
		repair("required", "[]")
	}
	if string(keywords["type"]) != `"object"` {
		return nil, errors.New(`the type of its input schema is not "object"`)
	}
	if err := decodeIfPresent(keywords["required"], new([]string)); err != nil {
		return nil, errors.New(`"required" in its input schema is not a list of names`)
	}
	var properties map[string]json.RawMessage
	if err := decodeIfPresent(keywords["properties"], &properties); err != nil {
		return nil, errors.New(`"properties" in its input schema is not an object`)
	}
	for _, property := range properties {
		if ifObject(property) == nil && string(property) != "true" && string(property) != "false" {
			return nil, errors.New("a property in its input schema is not a schema")
		}
	}
	if repaired {
		return json.Marshal(keywords)
	}
	return raw, nil
}

func parsePrompt(raw json.RawMessage) (Prompt, string, error) {
	var p struct {
		Name, Description string
		Arguments         bounded.List[PromptArgument]
	}
	decodeLenient(raw, &p)
	prompt := Prompt{Name: p.Name, Description: p.Description}
	for _, argument := range p.Arguments.Items {
		if argument.Name != "" {
			prompt.Arguments = append(prompt.Arguments, argument)
		}
	}
	return prompt, p.Name, nil
}

// wireResource is a resource or a template as a server lists it.
type wireResource struct{ URI, URITemplate, Name, Description, MimeType string }

func parseResource(raw json.RawMessage) (Resource, string, error) {
	var r wireResource
	decodeLenient(raw, &r)
	return Resource{URI: r.URI, Name: r.Name, Description: r.Description, MIME: r.MimeType}, r.URI, nil
}

func parseTemplate(raw json.RawMessage) (Template, string, error) {
	var r wireResource
	decodeLenient(raw, &r)
	return Template{URITemplate: r.URITemplate, Name: r.Name, Description: r.Description, MIME: r.MimeType}, r.URITemplate, nil
}
