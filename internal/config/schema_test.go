package config

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"bulkhead/internal/config/jsonc"
)

var update = flag.Bool("update", false, "write docs/config.schema.json from the types")

const schemaFile = "../../docs/config.schema.json"

// schemaOf lives in a test so that the binary links no generator.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	type schema = jsonschema.Schema
	anyOf := func(options ...*schema) *schema { return &schema{AnyOf: options} }
	switch t {
	case reflect.TypeFor[command](), reflect.TypeFor[[]string]():
		return anyOf(&schema{Type: "array", Items: &schema{Type: "string"}}, &schema{Type: "string"})
	case reflect.TypeFor[timeouts]():
		return anyOf(objectSchema(t), schemaOf(reflect.TypeFor[int]()))
	case reflect.TypeFor[oauthOption]():
		return anyOf(objectSchema(t), &schema{Type: "boolean"})
	case reflect.TypeFor[toolSwitches]():
		return schemaOf(reflect.TypeFor[map[string]bool]())
	case reflect.TypeFor[ruleList]():
		rule := objectSchema(reflect.TypeFor[ruleEntry]())
		rule.Required = []string{"action", "effect"}
		return &schema{Type: "array", Items: rule}
	case reflect.TypeFor[sandboxEntry]():
		return anyOf(&schema{Type: "boolean"}, schemaOf(reflect.TypeFor[ruleList]()))
	case reflect.TypeFor[serverEntry]():
		return &schema{Ref: "#/definitions/server"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Struct:
		return objectSchema(t)
	case reflect.Map:
		return &schema{Type: "object", AdditionalProperties: schemaOf(t.Elem())}
	case reflect.Int:
		return &schema{Type: "integer", Minimum: new(0.0), Maximum: new(float64(maxNumber))}
	case reflect.Float64:
		return &schema{Type: "number", Minimum: new(0.0)}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	}
	return &schema{Type: "string"}
}

func objectSchema(t reflect.Type) *jsonschema.Schema {
	nothing := &jsonschema.Schema{Not: &jsonschema.Schema{}}
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: nothing}
	for _, f := range fieldsOf(t) {
		declared := t.FieldByIndex(f.index)
		for _, name := range append([]string{f.name}, f.aliases...) {
			property := schemaOf(declared.Type)
			property.Description = declared.Tag.Get("doc")
			if name != f.name {
				property.Description = "Another name for " + f.name + "."
			}
			for _, option := range f.enum {
				property.Enum = append(property.Enum, option)
			}
			s.Properties[name], s.PropertyOrder = property, append(s.PropertyOrder, name)
		}
	}
	return s
}

func settingsSchema() *jsonschema.Schema {
	s := objectSchema(reflect.TypeFor[document]())
	s.Schema, s.Title = "http://json-schema.org/draft-07/schema#", "bulkhead settings"
	s.Definitions = map[string]*jsonschema.Schema{"server": objectSchema(reflect.TypeFor[serverEntry]())}
	s.Extra = map[string]any{"allowComments": true, "allowTrailingCommas": true}
	return s
}

func TestSchemaIsCurrent(t *testing.T) {
	want, err := json.MarshalIndent(settingsSchema(), "", "  ")
	equal(t, err, nil)
	if *update {
		equal(t, os.WriteFile(schemaFile, append(want, '\n'), 0o600), nil)
	}
	if got, _ := os.ReadFile(schemaFile); strings.TrimSpace(string(got)) != string(want) {
		t.Error("the schema is out of date: run go test ./internal/config -run Schema -update")
	}
}

func TestSchemaAndLoaderAgreeWithTheManual(t *testing.T) {
	resolved, err := settingsSchema().Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		tree, err := jsonc.Parse(text)
		if err != nil {
			return err
		}
		var value any
		equal(t, json.Unmarshal([]byte(tree.String()), &value), nil)
		return resolved.Validate(value)
	}
	equal(t, validate(everyKey), nil)
	if validate(`{"mcp": {"servers": {"a": {"comand": "x"}}}}`) == nil {
		t.Error("the schema takes a misspelt key")
	}

	manual, err := os.ReadFile("../../docs/settings.md")
	examples := strings.Split(string(manual), "```jsonc\n")[1:]
	if err != nil || len(examples) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, example := range examples {
		example, _, _ = strings.Cut(example, "```")
		equal(t, validate(example), nil)
		newWorld(t, "LOCAL_KEY=k", "DSN=d").write(userFile, example).clean()
	}
}
