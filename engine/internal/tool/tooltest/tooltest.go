// Package tooltest calls tools as the engine does, under a real policy, in a folder of their own.
package tooltest

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/tool"
	"bulkhead/fixtures/linktest"
	"bulkhead/internal/rule"
)

// Args are a call's arguments.
type Args map[string]any

// Bench is a session's folder with tools in it. It is the tools' [tool.Runtime].
type Bench struct {
	*tool.Workspace
	T      testing.TB
	Tools  []*tool.Tool
	Policy *permission.Policy
	// Asked collects the titles of what Authorize asked, and Refuse is the user's answer.
	Asked  []string
	Refuse bool
}

// New makes a folder with files, which are pairs of a name and its content.
func New(t testing.TB, files ...string) *Bench {
	t.Helper()
	home, err := fspath.Resolve(t.TempDir())
	b := &Bench{T: t, Workspace: &tool.Workspace{Home: home, Dir: filepath.Join(home, "project"), Spill: filepath.Join(home, "spill")}}
	b.Must(errors.Join(err, os.Mkdir(b.Dir, 0o700)))
	b.SetRules()
	for pair := range slices.Chunk(files, 2) {
		b.Put(pair[0], pair[1])
	}
	return b
}

// SetRules replaces the policy.
func (b *Bench) SetRules(rules ...rule.Rule) {
	b.Policy = &permission.Policy{Dir: b.Dir, Home: b.Home, Folders: []string{b.Dir}, Rules: rules}
}

// Must ends the test on an error.
func (b *Bench) Must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

// Path is the absolute path of name.
func (b *Bench) Path(name string) string { return filepath.Join(b.Dir, name) }

// Put writes a file.
func (b *Bench) Put(name, content string) {
	b.T.Helper()
	b.Must(os.MkdirAll(filepath.Dir(b.Path(name)), 0o700))
	b.Must(os.WriteFile(b.Path(name), []byte(content), 0o600))
}

// Link makes a symbolic link, or skips the test where that takes a privilege.
func (b *Bench) Link(name, target string) {
	b.T.Helper()
	linktest.Make(b.T, filepath.FromSlash(target), b.Path(name))
}

// Missing is what Expect takes for a file that is not there.
const Missing = "\x00missing"

// Expect checks a file's content.
func (b *Bench) Expect(name, want string) {
	b.T.Helper()
	got, err := os.ReadFile(b.Path(name))
	if err != nil {
		got = []byte(Missing)
	}
	if string(got) != want {
		b.T.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// Prepare prepares a call.
func (b *Bench) Prepare(name string, args Args) (*tool.Call, error) {
	raw, err := json.Marshal(args)
	b.Must(err)
	return b.Tools[slices.IndexFunc(b.Tools, func(t *tool.Tool) bool { return t.Name == name })].Prepare(b.T.Context(), raw)
}

// Run prepares a call and runs it, as if the user had approved.
func (b *Bench) Run(name string, args Args) (tool.Result, error) {
	call, err := b.Prepare(name, args)
	if err != nil {
		return tool.Result{}, err
	}
	return call.Run(b.T.Context(), b)
}

// Text runs a call that must succeed, and returns its text.
func (b *Bench) Text(name string, args Args) string {
	b.T.Helper()
	result, err := b.Run(name, args)
	b.Must(err)
	return model.JoinText(result.Content)
}

// Says runs a call whose text must contain want.
func (b *Bench) Says(name string, args Args, want string) {
	b.T.Helper()
	if got := b.Text(name, args); !strings.Contains(got, want) {
		b.T.Errorf("%s %.200v: got %.500q, want %q in it", name, args, got, want)
	}
}

// Fails runs a call whose error must contain want.
func (b *Bench) Fails(name string, args Args, want string) {
	b.T.Helper()
	if _, err := b.Run(name, args); err == nil || !strings.Contains(err.Error(), want) {
		b.T.Errorf("%s %.200v: got the error %v, want %q in it", name, args, err, want)
	}
}

// Output drops progress.
func (b *Bench) Output(string) {}

// Allowed asks the policy.
func (b *Bench) Allowed(n permission.Need) bool { return b.Policy.Within(n) }

// Authorize asks the policy, and then the user.
func (b *Bench) Authorize(_ context.Context, title string, needs ...permission.Need) error {
	d := b.Policy.Decide(needs...)
	if d.Effect == rule.Ask {
		b.Asked = append(b.Asked, title)
	}
	if d.Effect == rule.Deny || d.Effect == rule.Ask && b.Refuse {
		return errors.New("not permitted: " + d.Reason)
	}
	return nil
}
