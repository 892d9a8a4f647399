package schema

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// maxVisits is how many schemas are consulted about one string. Past that, as in a cycle of references, it stays a string.
const maxVisits = 1000

// Coerce replaces each string in args that schema does not allow with the number, boolean, null, list or object that
// the string spells, if schema allows that. It returns args itself when there is nothing to replace.
func Coerce(schema, args json.RawMessage) json.RawMessage {
	given := parse(args)
	if !given.is(object) || len(schema) > maxInput {
		return args
	}
	c := coercer{root: parse(schema)}
	c.coerce(given, nil)
	if !c.changed {
		return args
	}
	return given.appendTo(nil)
}

type coercer struct {
	root    *value
	changed bool
	// visits counts the schemas consulted about the current string.
	visits int
}

// step leads from an object to one of its fields, or from an array to one of its items.
type step struct {
	from  *value
	key   string
	index int
}

// coerce changes v, which lies at path in the arguments, in place.
func (c *coercer) coerce(v *value, path []step) {
	if len(path) > maxDepth {
		return
	}
	if v.is(text) {
		c.convert(v, path)
	}
	for _, key := range v.keys {
		c.coerce(v.fields[key], append(path, step{from: v, key: key}))
	}
	for i, item := range v.items {
		c.coerce(item, append(path, step{from: v, index: i}))
	}
}

func (c *coercer) convert(v *value, path []step) {
	c.visits = 0
	allowed := c.allowed(c.root, path)
	if allowed&stringType != 0 {
		return
	}
	source := strings.TrimSpace(v.text)
	switch source {
	case "True", "TRUE", "False", "FALSE":
		source = strings.ToLower(source)
	case "None":
		source = "null"
	}
	spelled := parse([]byte(source))
	if spelled != nil && allowed&typeOfValue(spelled) != 0 {
		*v = *spelled
		c.changed = true
	}
}

// allowed returns the types that the schema s allows at path.
func (c *coercer) allowed(s *value, path []step) typeSet {
	c.visits++
	if s.is(literal) && s.text == "false" {
		return 0
	}
	if !s.is(object) || c.visits > maxVisits {
		return anyType
	}
	types := declaredTypes(s)
	if len(path) > 0 {
		if types&typeOfValue(path[0].from) == 0 || describesOther(s, path[0].from) {
			return 0
		}
		types = c.allowed(schemaAt(s, path[0]), path[1:])
	}
	types &= c.allowed(c.target(s), path)
	for _, part := range s.get("allOf").list() {
		types &= c.allowed(part, path)
	}
	types &= c.allowedByAny(s.get("anyOf").list(), path)
	return types & c.allowedByAny(s.get("oneOf").list(), path)
}

func (c *coercer) allowedByAny(variants []*value, path []step) typeSet {
	if len(variants) == 0 {
		return anyType
	}
	var types typeSet
	for _, variant := range variants {
		types |= c.allowed(variant, path)
	}
	return types
}

// target returns the schema that s refers to, or nil.
func (c *coercer) target(s *value) *value {
	ref, local := strings.CutPrefix(s.get("$ref").string(), "#")
	pointer, err := url.PathUnescape(ref)
	if !local || err != nil || pointer != "" && pointer[0] != '/' {
		return nil
	}
	return c.root.at(pointer)
}

// describesOther reports whether s is a variant of a tagged union, and v has the tag of another.
func describesOther(s, v *value) bool {
	properties := s.get("properties")
	return slices.ContainsFunc(properties.names(), func(name string) bool {
		tag, given := properties.get(name).get("const"), v.get(name)
		return tag.is(text) && given.is(text) && tag.text != given.text
	})
}

// schemaAt returns the schema that s itself gives for a field or an item, or nil.
func schemaAt(s *value, at step) *value {
	if at.from.is(object) {
		property := s.get("properties").get(at.key)
		if property != nil || s.get("patternProperties") != nil {
			return property
		}
		return s.get("additionalProperties")
	}
	leading, others := s.get("prefixItems"), s.get("items")
	if others.is(array) { // a tuple, as older drafts write it
		leading, others = others, s.get("additionalItems")
	}
	if at.index < len(leading.list()) {
		return leading.items[at.index]
	}
	return others
}
