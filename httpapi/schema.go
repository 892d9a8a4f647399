package httpapi

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"bulkhead/engine"
	"bulkhead/internal/rule"
)

type schema = jsonschema.Schema

// schemas holds each struct under its name, so that a generated client has one type for it.
type schemas map[string]*schema

// of describes what encoding/json makes of t. It adds each struct in t to known, and refers to it there.
func (known schemas) of(t reflect.Type) *schema {
	overrides := fixedSchemas()
	known.referTo(t, overrides)
	return infer(t, overrides)
}

// referTo adds to overrides a reference to the struct that t is, or holds, if there is one.
func (known schemas) referTo(t reflect.Type, overrides map[reflect.Type]*schema) {
	if overrides[t] != nil {
		return
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		known.referTo(t.Elem(), overrides)
	case reflect.Struct:
		name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
		overrides[t] = &schema{Ref: "#/components/schemas/" + name}
		if known[name] == nil {
			known[name] = known.object(t)
		}
	default:
	}
}

func (known schemas) object(t reflect.Type) *schema {
	overrides := fixedSchemas()
	for _, field := range reflect.VisibleFields(t) {
		if field.IsExported() && !field.Anonymous {
			known.referTo(field.Type, overrides)
		}
	}
	s := infer(t, overrides)
	s.AdditionalProperties = nil // later releases add fields
	return s
}

func infer(t reflect.Type, overrides map[reflect.Type]*schema) *schema {
	s, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: overrides})
	if err != nil {
		panic(err) // a route has a type that JSON cannot hold
	}
	dropNull(s)
	return s
}

// dropNull takes null out of the types that the library gives pointers and slices. The API leaves such a field out.
func dropNull(s *schema) {
	if s == nil {
		return
	}
	if len(s.Types) == 2 {
		s.Type = s.Types[1]
	}
	s.Types = nil
	dropNull(s.Items)
	dropNull(s.AdditionalProperties)
	for _, property := range s.Properties {
		dropNull(property)
	}
}

// fixedSchemas has the types that the library cannot infer. Only the strings that a host sends are enumerated. Those that
// it only receives stay open, since later releases add to them.
func fixedSchemas() map[reflect.Type]*schema {
	return map[reflect.Type]*schema{
		reflect.TypeFor[json.RawMessage](): {Description: "Any JSON value."}, // an empty schema is written as true, which some generators refuse
		reflect.TypeFor[[]byte]():          {Type: "string", Format: "byte"},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[engine.Cursor]():   {Type: "integer", Format: "int64"},
		reflect.TypeFor[rule.Effect]():     enum(rule.Allow, rule.Ask, rule.Deny),
		reflect.TypeFor[engine.Choice](): enum(engine.AllowOnce, engine.AllowAlways, engine.RejectOnce, engine.RejectAlways,
			engine.AllowProject, engine.AcceptEdits, engine.UseSandbox, engine.Accept, engine.Decline, engine.Dismiss),
		reflect.TypeFor[engine.BlockType](): enum(engine.BlockText, engine.BlockImage, engine.BlockAudio, engine.BlockResource, engine.BlockLink),
	}
}

func enum[T ~string](values ...T) *schema {
	s := &schema{Type: "string"}
	for _, value := range values {
		s.Enum = append(s.Enum, string(value))
	}
	return s
}
