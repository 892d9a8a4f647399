package jsonc

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	v, err := Parse("// top\n{ /* a\nb */ \"a\": [1, True,],\n\u00a0\"u\": \"http://x/*y*/\", # end\n}")
	if err != nil {
		t.Fatal(err)
	}
	if got := v.String(); got != `{"a":[1,true],"u":"http://x/*y*/"}` || v.Members[0].Line != 3 || v.Members[1].Line != 4 {
		t.Errorf("got %s on lines %d and %d", got, v.Members[0].Line, v.Members[1].Line)
	}
}

func TestErrorsAdviseAndQuoteNothing(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": \"hush\"\n\n\"b\": 2}": "line 2: a comma or a } is missing",
		"{\n\"a\": hush}":                 "line 2: expected a value",
		"{hush: 1}":                       "line 1: expected a key",
		"{\"a\": “hush”}":                 "curly quotes",
		`{"a": "C:\hush"}`:                "Windows path",
		"{\"a\": \"hush\n}":               "line 1: this string is not closed",
		"{\n\"a\": [\n1":                  "add the ] that closes line 2",
		`"mcpServers": {}`:                "put { and } around",
		"{}\n}":                           "line 2: more text follows",
		"{/* hush":                        "never closed",
		`{"a" 1}`:                         "colon",
		`[1,,2]`:                          "comma too many",
		"```json\n{}":                     "Markdown fence",
		"{\n<<<<<<< HEAD":                 "line 2: this is a merge conflict",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	if _, err := Parse(strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth)); err != nil {
		t.Error(err)
	}
	if _, err := Parse(strings.Repeat("[", 1<<20)); err == nil || !strings.Contains(err.Error(), "nest more than 32") {
		t.Errorf("got %v", err)
	}
}

func TestValueLimit(t *testing.T) {
	if _, err := Parse("[" + strings.Repeat("1,", maxValues-1) + "]"); err != nil {
		t.Error(err)
	}
	if _, err := Parse("[" + strings.Repeat("1,", maxValues) + "]"); err == nil || !strings.Contains(err.Error(), "more than 20000 values") {
		t.Errorf("got %v", err)
	}
}

// FuzzParse checks that standard JSON means what it means to encoding/json, and that an edit changes one member alone.
func FuzzParse(f *testing.F) {
	f.Add(`{"a":[1,-2.5e3,null],"b":"\u00e9\n"}`)
	f.Add("{\n  \"a\": 1 /* , */ , // x\n  \"b\": {} // y\n}")
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > maxValues {
			return
		}
		v, err := Parse(text)
		var want, got any
		if json.Unmarshal([]byte(text), &want) == nil && strings.Count(text, "[")+strings.Count(text, "{") <= maxDepth {
			if err != nil || json.Unmarshal([]byte(v.String()), &got) != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %v, %v; want %v", got, err, want)
			}
		}
		if v == nil || v.Kind != Object {
			return
		}
		check := func(edited string, members []Member) {
			after, err := Parse(edited)
			if err != nil || after.String() != (&Value{Kind: Object, Members: members}).String() || json.Valid([]byte(text)) && !json.Valid([]byte(edited)) {
				t.Fatalf("edited to %q: %v", edited, err)
			}
		}
		added := Member{Key: "new", Value: &Value{Kind: Number, Text: "1"}}
		check(Append(text, v, added.Key, added.Value), append(slices.Clone(v.Members), added))
		for i := range v.Members {
			check(Delete(text, v, i), slices.Delete(slices.Clone(v.Members), i, i+1))
		}
	})
}
