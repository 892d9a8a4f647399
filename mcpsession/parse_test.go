package mcpsession

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"testing"
)

// A schema that is accepted is one of an object, and needs no further mending.
func FuzzInputSchema(f *testing.F) {
	for _, seed := range []string{`null`, `{"properties":[],"required":null}`, `{"type":"object","properties":{"a":1}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		schema, err := inputSchema(raw)
		if err != nil {
			return
		}
		var keywords map[string]json.RawMessage
		again, err := inputSchema(schema)
		notObject := json.Unmarshal(schema, &keywords)
		if notObject != nil || string(keywords["type"]) != `"object"` || err != nil || !bytes.Equal(again, schema) {
			t.Fatalf("%s became %s, then %s (%v)", raw, schema, again, err)
		}
	})
}

// An odd block never costs the sound one after it.
func FuzzToolResult(f *testing.F) {
	f.Add([]byte(`{"type":"resource","resource":{"blob":5}}`), []byte{0xff, 0xfe})
	f.Add([]byte(`"text"`), []byte("a"))
	f.Fuzz(func(t *testing.T, odd, data []byte) {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			raw := []byte(`{"content":[` + string(odd) + `,{"type":"image","data":"` + encoding.EncodeToString(data) + `"}]}`)
			if !json.Valid(odd) || !json.Valid(raw) || len(data) == 0 {
				return
			}
			result, err := parseToolResult(raw)
			if err != nil || len(result.Content) != 2 || !bytes.Equal(result.Content[1].Data, data) {
				t.Fatalf("got %+v, %v", result, err)
			}
		}
	})
}
