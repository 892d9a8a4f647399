package codemode

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func catalog(tools, servers int) (list []Tool) {
	for i := range tools {
		list = append(list, Tool{
			Server: fmt.Sprint("s", i%servers), Name: fmt.Sprint("get_item_", i), Description: "Gets one item\nby its id.",
			InputSchema: json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}`),
		})
	}
	return list
}

func TestIndexKeepsToItsBudget(t *testing.T) {
	for _, shape := range [][2]int{{0, 1}, {3, 1}, {1000, 1}, {1000, 10}, {5000, 50}, {5000, 5000}} {
		tools := catalog(shape[0], shape[1])
		for _, budget := range []int{0, 20, 100, 6000} {
			index := Index(tools, budget)
			slices.Reverse(tools)
			if len(index) > budget || index != Index(tools, budget) {
				t.Errorf("%v in %d: %d bytes, or the order mattered", shape, budget, len(index))
			}
		}
	}
}

func TestIndexShowsTheMostThatFits(t *testing.T) {
	tools := append(catalog(1000, 1), Tool{Server: "a-b", Name: "ping", Description: "Pings."})
	index := Index(tools, 2000)
	if !strings.HasPrefix(index, "tools[\"a-b\"].ping({}) // Pings.\ntools.s0 (1000): get_item_0, ") || !strings.HasSuffix(index, ", …") || len(index) < 1950 {
		t.Errorf("got %s", index)
	}
	if got := Index(catalog(2, 1), 60); got != "tools.s0 (2): get_item_0, get_item_1" {
		t.Errorf("got %s", got)
	}
}

func TestEveryToolIsFoundByName(t *testing.T) {
	tools := append(catalog(300, 7), Tool{Server: "x", Name: "++"})
	f := newFinder(tools)
	for _, tool := range tools {
		if got := f.search(tool.Name, 1); !strings.Contains(got, accessor(tool.Server, tool.Name)+"(") {
			t.Fatalf("%s: got %s", tool.Name, got)
		}
	}
	for limit, want := range map[int]int{0: defaultResults, 3: 3, 1000: maxResults} {
		if got := strings.Count(f.search("item", limit), "{id: string}"); got != want {
			t.Errorf("limit %d: %d results", limit, got)
		}
	}
}

func TestSearchRanks(t *testing.T) {
	f := newFinder(append(catalog(50, 2),
		Tool{Server: "hub", Name: "listPullRequests", Description: "Lists the pull requests of a repository."},
		Tool{Server: "hub", Name: "create_issue", Description: "Opens an issue in a repository."},
		Tool{Server: "hub", Name: "search_repositories"},
		Tool{Server: "wx", Name: "now", Description: "查询天气预报"},
	))
	for query, want := range map[string]string{
		"list pull request": "listPullRequests(", "open issues": "create_issue(", "repo": "search_repositories(",
		"天气": "wx.now(", "get the item 17": "get_item_17(", "zebra": "No tool matches",
	} {
		if got := f.search(query, 1); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", query, got)
		}
	}
}

const richSchema = `{"type":"object","required":["z"],"properties":{
	"z":{"type":["integer","null"],"description":"How\nmany.","default":3},
	"a-b":{"enum":["x",1]}, "any":true, "tuple":{"type":"array","items":[{}]},
	"map":{"type":"object","additionalProperties":{"type":"boolean"}},
	"tree":{"anyOf":[{"$ref":"#/$defs/node"},{"const":false}]}},
	"$defs":{"node":{"properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/node"}}}}}}`

func TestSignature(t *testing.T) {
	got := signature(Tool{Server: "s", Name: "2t", InputSchema: []byte(richSchema), OutputSchema: []byte(`{"type":"string"}`)}, true)
	want := `tools.s["2t"]({z: number | null /* How many. default 3 */, "a-b"?: "x" | 1, any?: any, map?: Record<string, boolean>, ` +
		`tree?: {kids?: Array<any>} | false, tuple?: Array<any>}): Promise<string>`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzSignature(f *testing.F) {
	f.Add(richSchema)
	f.Add(strings.Repeat(`{"type":"array","items":`, 3000) + "{}" + strings.Repeat("}", 3000))
	// Each level names the next a hundred times.
	wide := `{"$ref":"0","$defs":{`
	for i := range maxTypeDepth {
		wide += fmt.Sprintf(`"%d":{"anyOf":[%s{}]},`, i, strings.Repeat(fmt.Sprintf(`{"$ref":"%d"},`, i+1), 100))
	}
	f.Add(wide + `"":{}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		got := signature(Tool{Server: "s", Name: "t", InputSchema: []byte(schema)}, true)
		if len(got) > maxSignature+1000 || strings.Contains(got, "\n") || !utf8.ValidString(got) {
			t.Errorf("%d bytes: %.200q", len(got), got)
		}
	})
}

func TestValue(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":1}`, "ignored", `{"a":1}`}, {"null", " [1]\n", "[1]"}, {"", "42", "42"}, {"", "", `""`},
		{"", "{oops", `"{oops"`}, {"", "1234567890123456789", `"1234567890123456789"`},
		{`{"id": -9007199254740993,"a":[9007199254740991,1e30,"x",12345678901234567890123]}`, "", `{"id": "-9007199254740993","a":[9007199254740991,1e30,"x","12345678901234567890123"]}`},
	} {
		if got := string(Value([]byte(c[0]), c[1])); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}
