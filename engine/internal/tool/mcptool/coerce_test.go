package mcptool_test

import (
	"cmp"
	"encoding/json"
	"testing"

	"bulkhead/engine/internal/tool/mcptool"
)

func TestCoerce(t *testing.T) {
	const union = `{"oneOf":[{"properties":{"k":{"const":"n"},"a":{"type":"integer"}}},{"properties":{"k":{"const":"s"},"a":{"type":"string"}}}]}`
	// An empty want means that the bytes stay as they are.
	for _, c := range []struct{ schema, given, want string }{
		{`{"type":"integer"}`, `" 7"`, `7`},
		{`{"type":"integer"}`, `"12345678901234567890123"`, `12345678901234567890123`},
		{`{"type":"number"}`, `"-1.50"`, `-1.50`},
		{`{"type":"boolean"}`, `"False"`, `false`},
		{`{"type":["integer","null"]}`, `"null"`, `null`},
		{`{"type":"integer","nullable":true}`, `"None"`, `null`},
		{`{"enum":[1,2]}`, `"2"`, `2`},
		{`{"type":"array","items":{"type":"string"}}`, `"[\"<a>\", \"1\"]"`, `["<a>","1"]`},
		{`{"type":"array","items":{"type":"integer"}}`, `"[\"1\", 2]"`, `[1,2]`},
		{`{"prefixItems":[{"type":"string"}],"items":{"type":"integer"}}`, `["1","2"]`, `["1",2]`},
		{`{"type":"object","additionalProperties":{"type":"boolean"}}`, `{"z":"true","a":1e400}`, `{"z":true,"a":1e400}`},
		{`{"anyOf":[{"$ref":"#/$defs/node"},{"type":"null"}]}`, `"{\"next\":{\"n\":\"1\"}}"`, `{"next":{"n":1}}`},
		{`{"allOf":[{"$ref":"#/$defs/node"},{"required":["n"]}]}`, `{"n":"1"}`, `{"n":1}`},
		{union, `{"k":"n","a":"1"}`, `{"k":"n","a":1}`},
		{union, `{"k":"s","a":"1"}`, ""},
		{`{"type":"integer"}`, `"007"`, ""},
		{`{"type":"integer"}`, `"1.5"`, ""},
		{`{"type":"integer"}`, `""`, ""},
		{`{"type":"boolean"}`, `"1"`, ""},
		{`{"type":"array"}`, `"a, b"`, ""},
		{`{"type":["string","integer"]}`, `"7"`, ""},
		{`{"anyOf":[{"type":"integer"},{}]}`, `"7"`, ""},
		{`{"$ref":"#/properties/x"}`, `"7"`, ""},
		{`{"$ref":"other.json"}`, `"7"`, ""},
		{`{}`, `"7"`, ""},
	} {
		schema := `{"properties":{"x":` + c.schema + `},"$defs":{"node":{"type":"object","properties":{"n":{"type":"integer"},"next":{"$ref":"#/$defs/node"}}}}}`
		args, want := `{ "x": `+c.given+` }`, ""
		if c.want != "" {
			want = `{"x":` + c.want + `}`
		}
		if got := mcptool.Coerce(json.RawMessage(schema), json.RawMessage(args)); string(got) != cmp.Or(want, args) {
			t.Errorf("%s under %s: got %s, want %s", c.given, c.schema, got, cmp.Or(want, args))
		}
	}
}

func FuzzCoerce(f *testing.F) {
	f.Add(`{"properties":{"a":{"anyOf":[{"$ref":"#"},{"type":"array","items":[false]}]}}}`, `{"a":"[\"1\"]"}`)
	f.Fuzz(func(t *testing.T, schema, args string) {
		got := mcptool.Coerce(json.RawMessage(schema), json.RawMessage(args))
		if string(got) != args && !json.Valid(got) {
			t.Errorf("got %s", got)
		}
	})
}
