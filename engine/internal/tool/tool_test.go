package tool_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/fetch"
	"bulkhead/engine/internal/tool/files"
	"bulkhead/engine/internal/tool/search"
	"bulkhead/engine/internal/tool/tooltest"
)

type arguments struct {
	Text  string   `json:"text"`
	Count int      `json:"count"`
	Flag  *bool    `json:"flag"`
	List  []string `json:"list"`
}

func TestDecode(t *testing.T) {
	for args, want := range map[string]arguments{
		``:                                   {},
		`{"count":"5","flag":"True","x":""}`: {Count: 5, Flag: new(true)},
		`{"count":5.0,"text":1.50}`:          {Count: 5, Text: "1.50"},
		`{"list":"[\"a\"]","count":"","description":"why"}`: {List: []string{"a"}},
	} {
		if got, err := tool.Decode[arguments](json.RawMessage(args)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", args, got, err)
		}
	}
	for args, want := range map[string]string{
		`[]`:                 "must be a JSON object",
		`{`:                  "not valid",
		`{"count":"five"}`:   `"count" must be a whole number`,
		`{"count":1.5}`:      `"count" must be a whole number`,
		`{"count":1e30}`:     `"count" must be a whole number`,
		`{"text":{"a":1}}`:   `"text" must be a string`,
		`{"flag":"perhaps"}`: `"flag" must be true or false`,
		`{"workdir":"sub"}`:  `no argument "workdir"`,
		`{"cuont":1}`:        `Did you mean "count"?`,
		`{"list":"a"}`:       `"list" must be an array`,
	} {
		if _, err := tool.Decode[arguments](json.RawMessage(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"count":"5","list":"[1]","text":2}`)
	f.Fuzz(func(t *testing.T, args string) {
		got, err := tool.Decode[arguments](json.RawMessage(args))
		var strict arguments
		if json.Unmarshal([]byte(args), &strict) == nil && (err != nil && !strings.Contains(err.Error(), "no argument") || !reflect.DeepEqual(got, strict)) {
			t.Errorf("got %+v, %v; want %+v", got, err, strict)
		}
	})
}

func TestBound(t *testing.T) {
	b := tooltest.New(t)
	if fits := strings.Repeat("x", tool.MaxOutput); b.Bound(fits) != fits {
		t.Error("a text that fits was changed")
	}
	for _, filling := range []string{"line\n", "日本"} {
		text := "head" + strings.Repeat(filling, tool.MaxOutput) + "tail"
		got := b.Bound(text)
		if len(got) > tool.MaxOutput || !utf8.ValidString(got) || !strings.HasPrefix(got, "head") || !strings.HasSuffix(got, "tail") {
			t.Errorf("got %d bytes: %.20q", len(got), got)
		}
		_, path, _ := strings.Cut(got, "the whole in ")
		path, _, _ = strings.Cut(path, "]\n")
		if saved, err := os.ReadFile(path); string(saved) != text {
			t.Errorf("saved %d bytes: %v", len(saved), err)
		}
	}
	b.Spill = ""
	if got := b.Bound(strings.Repeat("x", tool.MaxOutput+1)); !strings.Contains(got, "could not be saved") {
		t.Error("a failure to save was not told")
	}
}

func TestSaveIsPrivateAndStaysInItsFolder(t *testing.T) {
	b := tooltest.New(t)
	path, err := b.Save("../x-*.png", nil)
	b.Must(err)
	info, err := os.Stat(path)
	b.Must(err)
	if filepath.Dir(path) != b.Spill || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("%s has the mode %v", path, info.Mode())
	}
}

func TestPathsKeepTheEditorsNameForTheFolder(t *testing.T) {
	b := tooltest.New(t)
	b.Link("../alias", "project")
	w := tool.Workspace{Dir: filepath.Join(b.Home, "alias")}
	for _, name := range []string{"f", b.Path("f")} {
		p, err := w.Resolve(name)
		if err != nil || p.Real != b.Path("f") || p.Shown != filepath.Join(w.Dir, "f") || w.Title(p) != "f" {
			t.Errorf("%s: got %+v, %v", name, p, err)
		}
	}
}

func TestDefinitionsAreSmall(t *testing.T) {
	w, size := &tool.Workspace{}, 0
	for _, one := range append(append(files.New(w), search.New(w, nil)...), fetch.New(w, nil, nil)) {
		data, err := json.Marshal(one.Tool)
		if err != nil {
			t.Fatal(one.Name, err)
		}
		if one.Name != "apply_patch" {
			size += len(data)
		}
	}
	t.Log(size)
	if size > 3600 {
		t.Errorf("the definitions take %d bytes of every request", size)
	}
}
