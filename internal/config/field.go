package config

import (
	"reflect"
	"slices"
	"strings"

	"bulkhead/internal/textfmt"
)

// field is a key of a settings object, as its struct's tags describe it.
type field struct {
	name    string
	aliases []string
	enum    []string
	index   []int
}

func fieldsOf(t reflect.Type) []field {
	list := func(tag string) []string { return strings.Fields(strings.ReplaceAll(tag, ",", " ")) }
	enum := func(tag string) []string {
		if tag == "APIs" {
			return APIs()
		}
		return list(tag)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if name := f.Tag.Get("json"); name != "" {
			fields = append(fields, field{name, list(f.Tag.Get("alias")), enum(f.Tag.Get("enum")), f.Index})
		}
	}
	return fields
}

func (f field) answersTo(key string) bool { return isOneOf(key, f.name) || isOneOf(key, f.aliases...) }

func fieldNames(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

func isOneOf(key string, names ...string) bool {
	key = textfmt.Fold(key)
	return slices.ContainsFunc(names, func(name string) bool { return textfmt.Fold(name) == key })
}
