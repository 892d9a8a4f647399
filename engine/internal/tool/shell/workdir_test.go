//go:build unix

package shell

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"bulkhead/engine/internal/permission"
	"bulkhead/internal/rule"
)

func TestWorkdir(t *testing.T) {
	s := newShell(t)
	s.workspace.Home = s.workspace.Dir
	sub := filepath.Join(s.workspace.Dir, "my server")
	if err := os.Mkdir(sub, 0o700); err != nil {
		t.Fatal(err)
	}
	typed := prepare(t, s.bashTool(), bashArgs{Command: "cd 'my server' && make > log"})
	for _, dir := range []string{"my server", "./my server/", sub, "~/my server"} {
		expect(t, s, bashArgs{Command: "pwd", Workdir: dir}, sub)
		c := prepare(t, s.bashTool(), bashArgs{Command: "make > log", Workdir: dir})
		if c.Title != "make > log (in my server)" || c.Command != typed.Command || !reflect.DeepEqual(c.Needs, typed.Needs) {
			t.Errorf("%s: got %+v", dir, c)
		}
	}
	if c := prepare(t, s.bashTool(), bashArgs{Command: "make", Workdir: "."}); c.Title != "make" || c.Command != "make" {
		t.Errorf("got %+v", c)
	}
	outside := prepare(t, s.bashTool(), bashArgs{Command: "make", Workdir: ".."})
	if d := decide(s, outside, permission.Default, rule.Rule{Action: "bash", Resource: "make", Effect: rule.Allow}); d.Effect != rule.Ask {
		t.Errorf("outside the session's folder: %+v", d)
	}
	expect(t, s, bashArgs{Command: "pwd", Workdir: "my servers"}, "error: workdir my servers does not exist, so nothing was run. Did you mean my server?")
	expect(t, s, bashArgs{Command: "pwd", Workdir: "gate"}, "error: workdir gate is not a folder")
}
