package mcptool

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bulkhead/mcpsession"
)

func TestNames(t *testing.T) {
	got := Names([]Ref{{"fs", "a.b"}, {"fs", "a_b"}, {"my fs", "c"}, {"read", "resource"}}, []string{"read_resource"})
	if !strings.HasPrefix(got[0], "fs_a_b_") || got[1] != "fs_a_b" || got[2] != "my_fs_c" || !strings.HasPrefix(got[3], "read_resource_") {
		t.Errorf("got %q", got)
	}
}

func FuzzNames(f *testing.F) {
	f.Add("a_b", "c", "a", "b_c")
	f.Add("é", strings.Repeat("x", 70)+"1", "è", strings.Repeat("x", 70)+"2")
	f.Add("exit", "plan", "exit", "plan")
	valid := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	f.Fuzz(func(t *testing.T, server1, tool1, server2, tool2 string) {
		names := Names([]Ref{{server1, tool1}, {server2, tool2}}, []string{"exit_plan"})
		if !valid.MatchString(names[0]) || !valid.MatchString(names[1]) || names[0] == names[1] || slices.Contains(names, "exit_plan") {
			t.Errorf("got %q", names)
		}
	})
}

func TestStructuredContentIsSentOnce(t *testing.T) {
	for _, c := range []struct {
		text, structured string
		parts            int
	}{
		{`{"a": 1}`, `{"a":1}`, 1},
		{"hi", `{"content":"hi"}`, 1},
		{"Found 2", `{"summary":"Found 2","ids":[17,23]}`, 2},
		{"", `{"a":1}`, 1},
	} {
		got := Result(&mcpsession.ToolResult{Content: []mcpsession.Content{{Type: "text", Text: c.text}}, Structured: []byte(c.structured)})
		if len(got) != c.parts {
			t.Errorf("%q with %s gave %v", c.text, c.structured, got)
		}
	}
}

func wanted() []mcpsession.PromptArgument {
	return []mcpsession.PromptArgument{{Name: "city", Required: true}, {Name: "note"}}
}

func TestArguments(t *testing.T) {
	for typed, want := range map[string]string{
		`Paris`:                    "map[city:Paris] <nil>",
		`"New York" it's  a=b`:     "map[city:New York note:it's  a=b] <nil>",
		`note="very cold" Oslo`:    "map[city:Oslo note:very cold] <nil>",
		`note=cold city=Cape Town`: "map[city:Cape Town note:cold] <nil>",
		`note=cold`:                "map[] city is missing. The arguments are: <city> [note]",
	} {
		if values, err := Arguments(wanted(), typed); fmt.Sprint(values, err) != want {
			t.Errorf("%s: got %v, %v; want %s", typed, values, err, want)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add(`"New York" note='a b' c`)
	f.Fuzz(func(t *testing.T, typed string) {
		values, _ := Arguments(wanted(), typed)
		for name, value := range values {
			if name != "city" && name != "note" || !strings.Contains(typed, value) {
				t.Errorf("%q=%q was not typed", name, value)
			}
		}
	})
}
