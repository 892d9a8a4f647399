// Package schema rewrites a tool's JSON Schema into the subset that every provider accepts.
//
// There is one subset and not one for each API, because a gateway may pass a request on to any of them. The result
// is looser than the original: the tool still checks its own arguments, and the common constraints that are dropped
// are told to the model in the description.
package schema

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

const (
	// maxInput is the size in bytes past which a schema is replaced by one that takes any object.
	maxInput = 1 << 20
	// maxDepth is the nesting past which a schema allows any value.
	maxDepth = 10
	// maxExpanded is about how many bytes an argument may grow to as references are expanded. The rest is left open.
	maxExpanded = 64 << 10
	// maxCount is the largest bound on an array's length that stays a keyword. llama.cpp writes a rule for each item,
	// and with too many it gives up the grammar of all tools.
	maxCount = 100
	// nodeBytes is about what a schema takes without its names and descriptions.
	nodeBytes = 32
)

// Portable returns raw as an object schema with no references, no combination at its top, and only common keywords.
// It accepts any input.
func Portable(raw json.RawMessage) json.RawMessage {
	r := rewriter{budget: maxExpanded}
	if len(raw) <= maxInput {
		r.root = parse(raw)
	}
	r.open = []*value{r.root}
	return r.top(r.flatten(r.root, 0)).appendTo(nil)
}

type rewriter struct {
	root *value
	// open lists the targets of the references being expanded, to stop at a cycle.
	open []*value
	// budget is the bytes left to write, and granted what has been added to it.
	budget, granted int
}

// top rewrites the schema of the arguments, which must be a plain object.
func (r *rewriter) top(s *value) *value {
	in, variants := newObject(), alternatives(s)
	in.set("type", newText("object"))
	for _, key := range []string{"description", "properties", "required", "additionalProperties", "patternProperties"} {
		if field := s.get(key); field != nil {
			in.set(key, field)
		}
	}
	var choices []string
	if len(variants) > 0 {
		in.set("properties", r.union(s, variants, &choices))
	}
	r.budget = maxExpanded
	out := r.rewrite(in, 0)
	if len(choices) > 1 {
		note(out, "Give one of these sets of arguments: "+strings.Join(choices, " or ")+".")
	}
	return withPlainKeys(out)
}

// union gathers the properties of s and of all its variants, and lists in choices what each variant requires.
func (r *rewriter) union(s *value, variants []*value, choices *[]string) *value {
	all := newObject()
	for _, variant := range append([]*value{s}, variants...) {
		if variant != s {
			variant = r.flatten(variant, 0)
			if required := variant.get("required"); required.is(array) && r.budget > 0 {
				*choices = append(*choices, r.spend(required.json()))
			}
		}
		properties := variant.get("properties")
		for _, name := range properties.names() {
			r.budget--
			if r.budget < 0 {
				return all
			}
			property, old := properties.get(name), all.get(name)
			differs := false
			if old != nil {
				written := r.spend(old.json())
				differs = written != property.json()
			}
			if differs {
				either := newObject()
				forms := []*value{old}
				if len(old.keys) == 1 && old.get("anyOf").is(array) {
					forms = slices.Clone(old.get("anyOf").items)
				}
				either.set("anyOf", &value{kind: array, items: append(forms, property)})
				property = either
			}
			all.set(name, property)
		}
	}
	return all
}

// withPlainKeys moves arguments whose names Anthropic refuses, such as $filter, into the description.
func withPlainKeys(s *value) *value {
	properties, plain := s.get("properties"), newObject()
	for _, name := range properties.names() {
		if plainKey(name) {
			plain.set(name, properties.get(name))
			continue
		}
		need := "Also takes"
		if required := s.get("required"); required != nil {
			before := len(required.items)
			required.items = slices.DeleteFunc(required.items, func(v *value) bool { return v.text == name })
			if len(required.items) < before {
				need = "Also requires"
			}
		}
		note(s, need+" "+newText(name).json()+": "+properties.get(name).json())
		s.set("additionalProperties", &value{kind: literal, text: "true"})
	}
	s.set("properties", plain)
	return s
}

func plainKey(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	return name != "" && len(name) <= 64 && strings.Trim(name, allowed) == ""
}

// flatten merges into s what it refers to and what it combines with allOf.
func (r *rewriter) flatten(s *value, depth int) *value {
	r.budget -= nodeBytes + len(s.names())
	if !s.is(object) || depth > maxDepth || r.budget < 0 {
		return newObject()
	}
	out := newObject()
	r.merge(out, s)
	if ref, ok := strings.CutPrefix(s.get("$ref").string(), "#"); ok {
		if pointer, err := url.PathUnescape(ref); err == nil && (pointer == "" || pointer[0] == '/') {
			if target := r.root.at(pointer); !slices.Contains(r.open, target) {
				r.open = append(r.open, target)
				r.merge(out, r.flatten(target, depth+1))
			} else if t := target.get("type"); t != nil && out.get("type") == nil {
				out.set("type", t)
			}
		}
	}
	for _, part := range s.get("allOf").list() {
		r.merge(out, r.flatten(part, depth+1))
	}
	return out
}

// merge adds to dst what only src says.
func (r *rewriter) merge(dst, src *value) {
	for _, key := range src.keys {
		old, field := dst.get(key), src.get(key)
		switch {
		case key == "$ref" || key == "allOf":
		case old == nil:
			dst.set(key, field)
		case key == "required":
			r.budget -= len(old.items) + len(field.items)
			dst.set(key, &value{kind: array, items: slices.Concat(old.items, field.items)})
		case key == "properties":
			r.budget -= len(old.keys) + len(field.keys)
			both := newObject()
			for _, from := range []*value{old, field} {
				for _, name := range from.keys {
					if both.get(name) == nil {
						both.set(name, from.get(name))
					}
				}
			}
			dst.set(key, both)
		}
	}
}

func (r *rewriter) rewrite(s *value, depth int) *value {
	out := newObject()
	if depth > maxDepth {
		return out
	}
	defer func(open int) { r.open = r.open[:open] }(len(r.open))
	s = r.flatten(s, 0)
	types, variants := typesOf(s), alternatives(s)
	switch {
	case len(variants) > 0 && !s.get("properties").is(object):
		out.set("anyOf", r.variants(s, variants, depth))
	case len(types) == 1:
		if len(variants) > 0 {
			s.set("properties", r.union(s, variants, new([]string)))
		}
		r.typed(out, s, types[0], depth)
	case len(types) > 1:
		forms := &value{kind: array}
		for _, name := range types {
			forms.items = append(forms.items, r.typed(newObject(), s, name, depth+1))
		}
		out.set("anyOf", forms)
	}
	r.describe(out, s)
	return out
}

// variants rewrites alternatives, each of which has the type of s unless it names its own.
func (r *rewriter) variants(s *value, variants []*value, depth int) *value {
	forms := &value{kind: array}
	for _, variant := range variants {
		if r.budget < 0 {
			return &value{kind: array, items: []*value{newObject()}}
		}
		if variant.is(object) && variant.get("type") == nil && variant.get("$ref") == nil && s.get("type") != nil {
			typed := newObject()
			typed.set("type", s.get("type"))
			r.merge(typed, variant)
			variant = typed
		}
		forms.items = append(forms.items, r.rewrite(variant, depth+1))
	}
	return forms
}

// typed writes to out the keywords of s that belong to one type.
func (r *rewriter) typed(out, s *value, name string, depth int) *value {
	out.set("type", newText(name))
	switch name {
	case "object":
		r.object(out, s, depth)
	case "array":
		items := s.get("items")
		if tuple := slices.Concat(s.get("prefixItems").list(), items.list()); len(tuple) > 0 {
			if items.is(object) {
				tuple = append(tuple, items)
			}
			items = newObject()
			items.set("anyOf", &value{kind: array, items: tuple})
		}
		out.set("items", r.rewrite(items, depth+1))
		copyNumbers(out, s, true, "minItems", "maxItems")
	case "string":
		if options := stringOptions(s); options != nil {
			r.spend(options.json())
			out.set("enum", options)
		}
	case "number", "integer":
		copyNumbers(out, s, false, "minimum", "maximum")
	}
	return out
}

func (r *rewriter) object(out, s *value, depth int) {
	in, properties := s.get("properties"), newObject()
	whole := true
	for _, name := range in.names() {
		if depth == 0 && r.granted < maxInput {
			// Each argument gets a budget of its own, so that a large one does not starve those after it.
			grant := max(maxExpanded/len(in.keys)-r.budget, 0)
			r.budget, r.granted = r.budget+grant, r.granted+grant
		} else if depth > 0 && r.budget < 0 {
			whole = false
			break
		}
		properties.set(r.spend(name), r.rewrite(in.get(name), depth+1))
	}
	out.set("properties", properties)
	required, seen := &value{kind: array}, map[string]bool{}
	for _, name := range s.get("required").list() {
		r.budget--
		if name.is(text) && properties.get(name.text) != nil && !seen[name.text] {
			required.items, seen[name.text] = append(required.items, name), true
		}
	}
	if len(required.items) > 0 {
		out.set("required", required)
	}
	// False is left out, since xAI refuses it. Servers that turn a schema into a grammar assume it, so an object with no
	// properties must say that it takes any, or the model could only write {}.
	switch extra := s.get("additionalProperties"); {
	case extra.is(object) && whole && s.get("patternProperties") == nil:
		// Otherwise it would now apply to properties that it was not meant for.
		out.set("additionalProperties", r.rewrite(extra, depth+1))
	case extra.is(literal) && extra.text == "true", depth > 0 && len(properties.keys) == 0:
		out.set("additionalProperties", &value{kind: literal, text: "true"})
	}
}
