//go:build unix

package compartment

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/config"
	"bulkhead/internal/proc/sandbox"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/rule"
)

func put(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestErrorMessagesAreExplained(t *testing.T) {
	home := fspath.ResolveOrClean(t.TempDir())
	project := filepath.Join(home, "project")
	put(t, filepath.Join(home, ".aws/my config"), "")
	put(t, filepath.Join(home, ".aws/config"), "")
	put(t, filepath.Join(home, "bin/tool"), "")
	put(t, filepath.Join(project, ".git/config"), "")
	x := explainer{dir: project, home: home, tier: sandbox.Tier{Kind: sandbox.Namespaces}, layout: layout.New(
		layout.Entry{Path: project, Access: layout.Write},
		layout.Entry{Path: filepath.Join(project, ".git/config"), Access: layout.Read},
		layout.Entry{Path: filepath.Join(home, ".aws"), Access: layout.Hidden},
	)}
	for message, want := range map[string]string{
		"cat: HOME/.aws/config: Permission denied":                                "read HOME/.aws/config",
		"PermissionError: [Errno 13] Permission denied: 'HOME/.aws/my config'":    "read HOME/.aws/my config",
		"Error: ENOENT: no such file or directory, open 'HOME/.aws/config'":       "read HOME/.aws/config",
		"python3: can't open file '~/.aws/config': Permission denied":             "read HOME/.aws/config",
		"mkdir: cannot create directory ‘../x’: Read-only file system":            "edit HOME/x",
		"HOME/bin/tool: line 1: ../out: Read-only file system":                    "edit HOME/out",
		"fatal: Unable to create 'HOME/bin/index.lock': Read-only file system":    "edit HOME/bin",
		"go: mkdir HOME/go: read-only file system":                                "edit HOME/go",
		"error: could not write config file .git/config: Device or resource busy": "edit HOME/project/.git/config",
		"cat: HOME/.aws/absent: No such file or directory":                        "",
		"bash: ./run.sh: Permission denied":                                       "",
		"cat: HOME/bin/tool: Permission denied":                                   "",
		"see HOME/.aws/config":                                                    "",
	} {
		var got []string
		for _, r := range x.explain(strings.ReplaceAll(message, "HOME", home)) {
			got = append(got, r.Action+" "+strings.ReplaceAll(r.Resource, home, "HOME"))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}

func TestOnlyTheLatestRefusalsAreKept(t *testing.T) {
	var r refusals
	for n := range maxRefusals + 1 {
		r.add(allowing("read", fmt.Sprint("/", n)))
	}
	r.add(allowing("read", "/1"))
	if list := r.list(); len(list) != maxRefusals || list[0].Resource != "/2" || list[maxRefusals-1].Resource != "/1" {
		t.Errorf("got %v", list)
	}
}

func TestTooManyRestrictedFilesCannotBeEnforced(t *testing.T) {
	dir := fspath.ResolveOrClean(t.TempDir())
	for n := range maxRestricted {
		put(t, filepath.Join(dir, fmt.Sprint(n, ".pem")), "")
	}
	policy := &permission.Policy{Dir: dir, Folders: []string{dir}, Rules: []rule.Rule{{Action: "read", Resource: "*.pem", Effect: rule.Deny}}}
	compile := func() (layout.Layout, error) {
		d := &draft{host: &Host{paths: config.Paths{Data: filepath.Join(dir, "data")}}, policy: policy}
		return d.finish(new(searcher), nil)
	}
	if l, err := compile(); err != nil || len(l) != maxRestricted {
		t.Errorf("at the limit: %d entries, %v", len(l), err)
	}
	put(t, filepath.Join(dir, "one-more.pem"), "")
	if _, err := compile(); err == nil || !strings.Contains(err.Error(), "Name their folders") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestASearchRereadsOnlyChangedFolders(t *testing.T) {
	dir := fspath.ResolveOrClean(t.TempDir())
	first := put(t, filepath.Join(dir, "a/1.pem"), "")
	put(t, filepath.Join(dir, "b/other"), "")
	for _, folder := range []string{"", "a", "b"} {
		if err := os.Chtimes(filepath.Join(dir, folder), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	var looked []string
	restriction := permission.Restriction{Roots: []string{dir}, Key: "pem", Matches: func(path string) bool {
		looked = append(looked, filepath.Base(path))
		return strings.HasSuffix(path, ".pem")
	}}
	var s searcher
	if _, err := s.find(restriction); err != nil {
		t.Fatal(err)
	}
	looked = nil
	second := put(t, filepath.Join(dir, "b/2.pem"), "")
	if found, err := s.find(restriction); err != nil || !slices.Equal(found, []string{first, second}) || !slices.Equal(looked, []string{"2.pem", "other"}) {
		t.Errorf("found %q after a look at %q: %v", found, looked, err)
	}
}

func TestASearchOfTooManyFoldersIsGivenUp(t *testing.T) {
	dir := fspath.ResolveOrClean(t.TempDir())
	info, err := os.Stat(dir)
	if err != nil {
		t.Fatal(err)
	}
	known := listing{changed: info.ModTime()}
	for n := range maxFolders {
		known.folders = append(known.folders, filepath.Join(dir, fmt.Sprint(n)))
	}
	s := searcher{listings: map[string]listing{dir: known}}
	if _, err := s.find(permission.Restriction{Roots: []string{dir}}); err == nil || !strings.Contains(err.Error(), "Name the folder") {
		t.Errorf("got %v", err)
	}
}

func TestOnlySoManyPortsAreForwarded(t *testing.T) {
	var told []string
	f := forwarder{tell: func(text string) { told = append(told, text) }, forwards: map[int]*forward{}, stop: func() {}}
	for range maxForwards + 1 {
		taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer taken.Close()
		f.forward(nil, taken.Addr().(*net.TCPAddr).AddrPort())
	}
	if len(f.list()) != maxForwards || !strings.Contains(told[maxForwards], "cannot be forwarded") {
		t.Errorf("%d forwards, and last told %q", len(f.list()), told[len(told)-1])
	}
	f.ended(nil)
}

func TestUnusedCachesAreRemoved(t *testing.T) {
	root := t.TempDir()
	old, recent := put(t, filepath.Join(root, "old/mod/a.go"), ""), put(t, filepath.Join(root, "recent/a"), "")
	if err := os.Chmod(filepath.Dir(old), 0o500); err != nil {
		t.Fatal(err)
	}
	for name, age := range map[string]time.Duration{"old": maxUnused + time.Hour, "recent": maxUnused - time.Hour} {
		if err := os.Chtimes(filepath.Join(root, name), time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	sweep(t.Context(), root)
	if exists(old) || !exists(recent) {
		t.Errorf("old is left: %v; recent is left: %v", exists(old), exists(recent))
	}
}

func TestAnNpmrcIsShownOnlyIfItPlainlyHasNoCredential(t *testing.T) {
	path := filepath.Join(t.TempDir(), ".npmrc")
	for text, want := range map[string]bool{
		"\uFEFFregistry = https://mirror.example/npm/\r\n\r\n@team:registry=https://a.example\r\n": true,
		"//mirror.example/:_authToken=marzipan":                                                    false,
		"registry=https://user:marzipan@mirror.example":                                            false,
		"; //mirror.example/:_authToken=marzipan\nfund=0":                                          false,
		"marzipan": false,
	} {
		if got := onlyNamesRegistries(put(t, path, text)); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
