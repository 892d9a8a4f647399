package cli

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"bulkhead/engine"
)

const form = `{"type":"object","required":["zone","count"],"properties":{
	"zone":  {"type":"string","oneOf":[{"const":"eu","title":"Europe"},{"const":"us","title":"America"}]},
	"count": {"type":"integer"},
	"ratio": {"type":"number","default":0.5},
	"sure":  {"type":"boolean"},
	"tags":  {"type":"array","items":{"enum":["a","b","c"]}},
	"note":  {"type":"string"}}}`

func fillIn(t *testing.T, schema, typed string) (engine.Answer, error) {
	t.Helper()
	c := console{strings.NewReader(typed), &printer{w: io.Discard}}
	return c.fill(t.Context(), json.RawMessage(schema))
}

func TestForm(t *testing.T) {
	for _, c := range []struct{ name, schema, typed, want string }{
		{"every field", form, "2\n3\n1e3\ny\n1, C\n\"hi\"\ny\n", `accept {"count":3,"note":"\"hi\"","ratio":1000,"sure":true,"tags":["a","c"],"zone":"us"}`},
		{"defaults", form, "europe\r\n1\n\n\n\n\nyes\n", `accept {"count":1,"ratio":0.5,"zone":"eu"}`},
		{"slips are asked again", form, "\n3\n1\n1.5\n2\nNaN\n\nmaybe\nn\nd\n\n\ny\n", `accept {"count":2,"ratio":0.5,"sure":false,"zone":"eu"}`},
		{"not sent", form, "1\n1\n\n\n\n\n\n", "decline "},
		{"an empty form is still asked", `{"type":"object"}`, "n\n", "decline "},
		{"unreadable", `{"properties":{"a":1}}`, "", "decline "},
	} {
		answer, err := fillIn(t, c.schema, c.typed)
		if got := string(answer.Choice) + " " + string(answer.Content); got != c.want || err != nil {
			t.Errorf("%s: %s, %v; want %s", c.name, got, err, c.want)
		}
	}
	if answer, err := fillIn(t, form, "1\n"); err == nil {
		t.Errorf("the input ended, and the answer is %+v", answer)
	}
}

// Nothing is accepted without a yes, and what is accepted has each required field.
func FuzzForm(f *testing.F) {
	f.Add(form, "1\n1\n\n\n\n\ny\n")
	f.Add(`{"properties":{"a":{"items":{"anyOf":[{"const":""}]},"type":"array"}},"required":["a"]}`, ",\ny\n")
	f.Fuzz(func(t *testing.T, schema, typed string) {
		answer, err := fillIn(t, schema, typed)
		if err != nil || answer.Choice != engine.Accept {
			return
		}
		var values map[string]json.RawMessage
		if err := json.Unmarshal(answer.Content, &values); err != nil || !strings.ContainsAny(typed, "yY") {
			t.Fatalf("accepted %s: %v", answer.Content, err)
		}
		fields, _ := parseForm(json.RawMessage(schema))
		for _, field := range fields {
			if field.required && values[field.name] == nil {
				t.Fatalf("%s lacks %q", answer.Content, field.name)
			}
		}
	})
}
