package httpapi

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"bulkhead/engine"
	"bulkhead/internal/rule"
)

// schema is the part of JSON Schema that the API's types need.
type schema struct {
	Ref         string             `json:"$ref,omitempty"`
	Type        string             `json:"type,omitempty"`
	Format      string             `json:"format,omitempty"`
	Description string             `json:"description,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
}

// schemas holds each struct under its name, so that a generated client has one type for it.
type schemas map[string]*schema

// of describes what encoding/json makes of t.
func (known schemas) of(t reflect.Type) *schema {
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return &schema{}
	case reflect.TypeFor[[]byte]():
		return &schema{Type: "string", Format: "byte"}
	case reflect.TypeFor[time.Time]():
		return &schema{Type: "string", Format: "date-time"}
	}
	s := &schema{Type: jsonType(t), Enum: values(t)}
	switch t.Kind() {
	case reflect.Pointer:
		return known.of(t.Elem())
	case reflect.Slice:
		s.Items = known.of(t.Elem())
	case reflect.Map:
		s.Values = known.of(t.Elem())
	case reflect.Int64:
		s.Format = "int64"
	case reflect.Struct:
		name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
		if known[name] == nil {
			known[name] = s
			known.addFields(s, t)
		}
		return &schema{Ref: "#/components/schemas/" + name}
	default:
	}
	return s
}

func (known schemas) addFields(s *schema, t reflect.Type) {
	s.Properties = map[string]*schema{}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		s.Properties[name] = known.of(field.Type)
		s.Properties[name].Description = field.Tag.Get("doc")
		if options == "" {
			s.Required = append(s.Required, name)
		}
	}
}

// values lists the strings of a type that a host sends. The types that it only receives stay open, since later
// releases add to them.
func values(t reflect.Type) []string {
	switch t {
	case reflect.TypeFor[rule.Effect]():
		return strs(rule.Allow, rule.Ask, rule.Deny)
	case reflect.TypeFor[engine.Choice]():
		return strs(engine.AllowOnce, engine.AllowAlways, engine.RejectOnce, engine.RejectAlways, engine.Accept, engine.Decline, engine.Dismiss)
	case reflect.TypeFor[engine.BlockType]():
		return strs(engine.BlockText, engine.BlockImage, engine.BlockAudio, engine.BlockResource, engine.BlockLink)
	}
	return nil
}

func strs[T ~string](values ...T) []string {
	all := make([]string, len(values))
	for i, v := range values {
		all[i] = string(v)
	}
	return all
}
