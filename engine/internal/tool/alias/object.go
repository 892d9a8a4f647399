package alias

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// object is a JSON object under translation. Its methods find a field by any spelling that folds to the same name.
type object map[string]json.RawMessage

// keys returns the keys that spell one of names, in order.
func (o object) keys(names ...string) []string {
	var keys []string
	for key := range o {
		folded := fold(key)
		if slices.ContainsFunc(names, func(name string) bool { return fold(name) == folded }) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// set gives the field name a value, unless it has another. It reports whether the field has that value now.
func (o object) set(name string, value json.RawMessage) bool {
	for key, old := range o {
		// Tools read their arguments in any letter case.
		if strings.EqualFold(key, name) && string(old) != "null" {
			return text(old) == text(value)
		}
	}
	o[name] = value
	return true
}

// convert replaces each of the fields from with the field name, whose value comes from translate. A field stays if
// translate gives nil, or if name has another value.
func (o object) convert(name string, translate func(json.RawMessage) json.RawMessage, from ...string) {
	for _, key := range o.keys(from...) {
		if strings.EqualFold(key, name) || string(o[key]) == "null" {
			continue
		}
		value := translate(o[key])
		if value == nil {
			continue
		}
		if ok := o.set(name, value); ok {
			delete(o, key)
		}
	}
}

// rename renames to name each field in from, and each other spelling of name.
func (o object) rename(name string, from ...string) {
	o.convert(name, func(value json.RawMessage) json.RawMessage { return value }, append(from, name)...)
}

// drop removes fields that mean nothing here.
func (o object) drop(names ...string) {
	for _, key := range o.keys(names...) {
		delete(o, key)
	}
}

// dropIf removes a field if it has one of the values that ask for what the tool does anyway.
func (o object) dropIf(name string, values ...string) {
	for _, key := range o.keys(name) {
		if slices.Contains(values, strings.ToLower(text(o[key]))) {
			delete(o, key)
		}
	}
}

// hoist replaces a list of one object with that object's fields, unless one of them has another value already.
func (o object) hoist(name string) {
	entries, _ := decodeList[object](o[name])
	if len(entries) != 1 {
		return
	}
	merged := maps.Clone(o)
	delete(merged, name)
	for key, value := range entries[0] {
		if ok := merged.set(key, value); !ok {
			return
		}
	}
	clear(o)
	maps.Copy(o, merged)
}

// unwrapped returns the arguments that a model wrapped once more, as in {"arguments": {…}}, or else o. No built-in tool
// takes an object under one of these names.
func (o object) unwrapped() object {
	wrappers := o.keys("arguments", "args", "parameters", "input")
	if len(o) != 1 || len(wrappers) != 1 {
		return o
	}
	var inner object
	err := json.Unmarshal([]byte(text(o[wrappers[0]])), &inner)
	if err != nil || inner == nil {
		return o
	}
	return inner
}

// text returns the content of a string, and the source of any other value. Models send "5" for 5, and "true" for true.
func text(value json.RawMessage) string {
	var content string
	if !bytes.HasPrefix(value, []byte(`"`)) {
		return string(value)
	}
	if err := json.Unmarshal(value, &content); err != nil {
		return string(value)
	}
	return content
}

func integer(value json.RawMessage) (int, bool) {
	n, err := strconv.ParseInt(strings.TrimSpace(text(value)), 10, 32)
	return int(n), err == nil
}

// decodeList reads a list, or a string that holds one.
func decodeList[T any](value json.RawMessage) ([]T, bool) {
	var list []T
	if json.Unmarshal([]byte(text(value)), &list) != nil {
		return nil, false
	}
	return list, list != nil
}

// encode returns JSON in which <, > and & stand for themselves.
func encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is made of what was decoded
	return bytes.TrimSpace(out.Bytes())
}
