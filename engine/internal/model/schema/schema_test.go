package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const open = `{"type":"object","properties":{}}`

func argument(schema string) string { return `{"type":"object","properties":{"a":` + schema + `}}` }

func examples() map[string][2]string {
	const plain = `{"type":"object","properties":{"z":{"type":"string","description":"<b>"},"a":{"type":"integer","minimum":1}},"required":["z"]}`
	const free = `{"type":"object","properties":{},"additionalProperties":true}`
	return map[string][2]string{
		"plain, in its order": {plain, plain},
		"closed":              {`{"properties":{"a":{}},"additionalProperties":false}`, argument(`{}`)},
		"any object":          {argument(`{"type":"object"}`), argument(free)},
		"enum with a slash":   {argument(`{"type":"string","enum":["a/b"]}`), argument(`{"type":"string","description":"(enum: [\"a/b\"])"}`)},
		"not JSON":            {`{`, open},
		"not an object":       {`{"type":"string","$schema":"x"}`, open},
		"undefined required":  {`{"required":["a","b","a",1],"properties":{"a":true}}`, `{"type":"object","properties":{"a":{}},"required":["a"]}`},
		"array without items": {argument(`{"type":"array","minItems":-1}`), argument(`{"type":"array","items":{}}`)},
		"long array":          {argument(`{"type":"array","minItems":100,"maxItems":101}`), argument(`{"type":"array","items":{},"minItems":100,"description":"(maxItems: 101)"}`)},
		"tuple":               {argument(`{"items":[{"type":"string"},{"type":"number"}]}`), argument(`{"type":"array","items":{"anyOf":[{"type":"string"},{"type":"number"}]}}`)},
		"list of types":       {argument(`{"type":["String","null","any"]}`), argument(`{"anyOf":[{"type":"string"},{"type":"null"}]}`)},
		"const":               {argument(`{"const":"x"}`), argument(`{"type":"string","enum":["x"]}`)},
		"enum of numbers":     {argument(`{"type":"integer","enum":[1,2],"maximum":9007199254740991}`), argument(`{"type":"integer","description":"(enum: [1,2])"}`)},
		"constraints":         {argument(`{"type":"string","description":"Id.","format":"uuid","default":null,"x-y":1}`), argument(`{"type":"string","description":"Id. (format: \"uuid\")"}`)},
		"oneOf":               {argument(`{"type":"string","oneOf":[{"const":"x"},{"type":"null"}]}`), argument(`{"anyOf":[{"type":"string","enum":["x"]},{"type":"null"}]}`)},
		"outside reference":   {argument(`{"$ref":"https://schema.invalid/a"}`), argument(`{}`)},
		"a reference twice": {
			`{"properties":{"a":{"$ref":"#/$defs/a~1b","description":"d"},"b":{"$ref":"#/$defs/a~1b"}},"$defs":{"a/b":{"type":"string"}}}`,
			`{"type":"object","properties":{"a":{"type":"string","description":"d"},"b":{"type":"string"}}}`,
		},
		"cycle": {
			`{"$ref":"#/$defs/n","$defs":{"n":{"type":"object","properties":{"a":{"$ref":"#/$defs/n"}}}}}`, argument(free),
		},
		"allOf": {
			`{"allOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b"]}]}`,
			`{"type":"object","properties":{"a":{},"b":{}},"required":["a","b"]}`,
		},
		"closed parts of an allOf": {
			`{"allOf":[{"properties":{"a":{}}},{"patternProperties":{"^x":{}},"additionalProperties":false}]}`, argument(`{}`),
		},
		"alternatives at the top": {
			`{"oneOf":[{"properties":{"k":{"const":"x"},"a":{}},"required":["a"]},{"properties":{"k":{"const":"y"}},"required":["k"]}]}`,
			`{"type":"object","properties":{"k":{"anyOf":[{"type":"string","enum":["x"]},{"type":"string","enum":["y"]}]},"a":{}},` +
				`"description":"Give one of these sets of arguments: [\"a\"] or [\"k\"]."}`,
		},
		"a name that Anthropic refuses": {
			`{"properties":{"a":{},"$top":{"type":"integer"}},"required":["a","$top"],"additionalProperties":false}`,
			`{"type":"object","properties":{"a":{}},"required":["a"],"description":"Also requires \"$top\": {\"type\":\"integer\"}","additionalProperties":true}`,
		},
	}
}

func TestPortable(t *testing.T) {
	for name, example := range examples() {
		if got := string(Portable([]byte(example[0]))); got != example[1] {
			t.Errorf("%s:\n got %s\nwant %s", name, got, example[1])
		}
	}
}

func TestLimits(t *testing.T) {
	if got := string(Portable([]byte(argument(`{"description":"` + strings.Repeat("x", maxInput) + `"}`)))); got != open {
		t.Errorf("past maxInput: %.100s", got)
	}
	var many []string
	for i := range 500 {
		many = append(many, fmt.Sprintf(`"a%d":{"$ref":"#/d"}`, i))
	}
	long := `{"properties":{` + strings.Join(many, ",") + `},"d":{"description":"` + strings.Repeat("x", 100<<10) + `"}}`
	if got := Portable([]byte(long)); len(got) > 2*maxInput {
		t.Errorf("one long description grew to %d bytes", len(got))
	}
	deep := `{}`
	for range 1000 {
		deep = argument(deep)
	}
	if got := strings.Count(string(Portable([]byte(deep))), "properties"); got != maxDepth+1 {
		t.Errorf("%d levels", got)
	}
	for _, form := range []string{`{"properties":{"a":R,"b":R,"c":R,"d":R,"e":R,"f":R}}`, `{"anyOf":[R,R,R,R,R,R]}`, `{"allOf":[R,R,R,R,R,R],"required":["a"]}`} {
		var defs []string
		for i := range 30 {
			defs = append(defs, strings.ReplaceAll(form, "R", fmt.Sprintf(`{"$ref":"#/d/%d"}`, i+1)))
		}
		got := Portable([]byte(`{"properties":{"a":{"$ref":"#/d/0"},"last":{"type":"string","description":"kept"}},"d":[` + strings.Join(defs, ",") + `]}`))
		if len(got) > 2*maxExpanded || !strings.Contains(string(got), `"last":{"type":"string","description":"kept"}`) {
			t.Errorf("%s grew to %d bytes that end %s", form, len(got), got[max(len(got)-80, 0):])
		}
	}
}

// Any input gives an object schema that has only the keywords which all providers know, at any depth.
func FuzzPortable(f *testing.F) {
	for _, example := range examples() {
		f.Add(example[0])
	}
	known := strings.Fields("type description properties required additionalProperties items anyOf enum minimum maximum minItems maxItems")
	var check func(t *testing.T, s *value)
	check = func(t *testing.T, s *value) {
		if !s.is(object) || s.get("type").string() == "array" && s.get("items") == nil {
			t.Fatalf("not a schema: %s", s.json())
		}
		inner := s.get("anyOf").list()
		for _, key := range s.keys {
			if !slices.Contains(known, key) {
				t.Errorf("keyword %q", key)
			} else if key == "items" || key == "additionalProperties" && s.get(key).is(object) {
				inner = append(inner, s.get(key))
			}
		}
		for _, name := range s.get("required").list() {
			if s.get("properties").get(name.text) == nil {
				t.Errorf("%q is required and not defined", name.text)
			}
		}
		for _, name := range s.get("properties").names() {
			inner = append(inner, s.get("properties").get(name))
		}
		for _, child := range inner {
			check(t, child)
		}
	}
	f.Fuzz(func(t *testing.T, schema string) {
		out := Portable(json.RawMessage(schema))
		top := parse(out)
		if top.get("type").string() != "object" || !top.get("properties").is(object) || top.get("anyOf") != nil {
			t.Fatalf("got %s", out)
		}
		check(t, top)
	})
}
