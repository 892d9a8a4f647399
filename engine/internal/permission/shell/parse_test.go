package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bulkhead/engine/internal/permission/fspath"
)

// newFolder returns a folder that holds db/old/a.sql.
func newFolder(t *testing.T) string {
	t.Helper()
	dir := fspath.ResolveOrClean(t.TempDir())
	if err := os.MkdirAll(filepath.Join(dir, "db", "old"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "db", "old", "a.sql"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func texts(script Script) []string {
	var all []string
	for _, cmd := range script.Commands {
		all = append(all, cmd.Text)
	}
	return all
}

func last(script Script) *Command { return script.Commands[len(script.Commands)-1] }

func TestParseFindsEveryCommand(t *testing.T) {
	dir := newFolder(t)
	for command, want := range map[string][]string{
		`"git"  st'at'us`:               {"git status"},
		"a && b | c; (d)":               {"a", "b", "c", "d"},
		"a $(b)":                        {"a $(b)", "b"},
		"cd db && sudo rm -r old > log": {"cd db", "sudo rm -r old", "rm -r old"},
		"sh -c 'a; b'":                  {"sh -c 'a; b'", "a", "b"},
		`awk 'BEGIN { system("a") }'`:   {`awk 'BEGIN { system("a") }'`, "a"},
		"python3 <<E\na\nE":             {"python3 <<< 'a\n'"},
		"":                              {""},
	} {
		if got := texts(Parse(command, dir, "")); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", command, got, want)
		}
	}
}

func TestWhatIsKnownOfTheLastCommand(t *testing.T) {
	type flags struct{ opaque, readOnly, auxiliary bool }
	dir := newFolder(t)
	for command, want := range map[string]flags{
		"make":                               {},
		"git log":                            {readOnly: true},
		"make | tail -5":                     {readOnly: true, auxiliary: true},
		"make | tail file":                   {readOnly: true},
		"make $target":                       {opaque: true},
		"cat x | sh":                         {opaque: true},
		"ls '":                               {opaque: true},
		strings.Repeat("ls;", maxCommands):   {readOnly: true},
		strings.Repeat("ls;", maxCommands+1): {opaque: true},
	} {
		cmd := last(Parse(command, dir, ""))
		if got := (flags{cmd.Opaque, cmd.ReadOnly, cmd.Auxiliary}); got != want {
			t.Errorf("%.40q: got %+v, want %+v", command, got, want)
		}
	}
}

func TestAccessesFollowFolderAndVariables(t *testing.T) {
	dir := newFolder(t)
	want := File{Op: Write, Path: filepath.Join(dir, "db", "old")}
	for _, command := range []string{"rm -r db/old", "cd db && sudo rm -r old", "d=db; rm -r $d/o*", "echo db/old | xargs rm -r"} {
		got := last(Parse(command, dir, "")).Accesses
		if len(got) != 1 || got[0].File != want || !got[0].Deep || got[0].Guess {
			t.Errorf("%q: got %+v, want a deep access to %+v", command, got, want)
		}
	}
}

func TestRedirections(t *testing.T) {
	dir := newFolder(t)
	log := filepath.Join(dir, "log")
	for command, want := range map[string][]Redirection{
		"make >/dev/null 2>&1": nil,
		"make < log":           {{File: File{Op: Read, Path: log}}},
		"make >> log":          {{File: File{Op: Write, Path: log}}},
		"f=log; make > $f":     {{File: File{Op: Write, Path: "$f"}, Unresolved: true}, {File: File{Op: Write, Path: log}, Guess: true}},
	} {
		if got := Parse(command, dir, "").Redirections; !slices.Equal(got, want) {
			t.Errorf("%q: got %+v, want %+v", command, got, want)
		}
	}
}

func TestKeysIncludeSetupAndInput(t *testing.T) {
	dir := newFolder(t)
	for command, want := range map[string]string{
		"a; make":          "make",
		"cd db  &&  make":  "cd db && make",
		"echo a|psql":      "echo a | psql",
		"sudo make":        "sudo make",
		"cd $d && make":    "",
		"xargs rm < files": "",
	} {
		var got string
		if keys := last(Parse(command, dir, "")).Keys; len(keys) > 0 {
			got = keys[0]
		}
		if got != want {
			t.Errorf("%q: the first key is %q, want %q", command, got, want)
		}
	}
}

func TestCompareReadsOptions(t *testing.T) {
	dir := newFolder(t)
	for command, want := range map[string]Similarity{"/bin/rm x -fR": Same, "rm -RF x": Similar, "rm -f -- -r": Different} {
		if got := last(Parse(command, dir, "")).Compare("rm -rf *"); got != want {
			t.Errorf("%q: got %d, want %d", command, got, want)
		}
	}
}

func TestParsePowerShell(t *testing.T) {
	if got, want := texts(ParsePowerShell("gci  *.tmp | ri; make")), []string{"gci *.tmp", "ri", "make"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if script := ParsePowerShell("make; & $a"); len(script.Commands) != 1 || !last(script).Opaque {
		t.Errorf("a command with a variable was taken apart: %q", texts(script))
	}
}

func TestCommandInQuotesTheFolder(t *testing.T) {
	for got, want := range map[string]string{
		CommandIn("sub", "ls"):      "cd sub && ls",
		CommandIn("-", "ls"):        "cd ./- && ls",
		CommandIn("a; b #", "ls"):   "cd 'a; b #' && ls",
		PowerShellIn("sub", "ls"):   "cd sub; ls",
		PowerShellIn("a's b", "ls"): "cd 'a''s b'; ls",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
