package permission

import (
	"testing"

	"bulkhead/internal/rule"
)

func TestInputIsJudgedAsAnUnknownCommand(t *testing.T) {
	w := newWorld(t, "key.pem")
	for _, e := range []example{
		{Default, "", "y\n", ask},
		{Default, "allow job; allow bash cat *; allow bash ls *", "ls\n", ask},
		{AcceptEdits, "", "y\n", ask},
		{Plan, "allow *", "ls\n", deny},
		{Default, "allow bash", "print(1)\n", allow},
		{FullAccess, "", "print(1 > 0)\n", allow},
		{FullAccess, "deny bash", "y\n", deny},
		{FullAccess, "deny bash rm *", "ls; rm x\n", deny},
		{FullAccess, "deny bash rm *", "sudo /bin/r''m x\n", deny},
		{FullAccess, "deny bash rm *", "r", ask},
		{FullAccess, "deny read *.pem", "cat key.pem\n", deny},
		{FullAccess, "deny edit main.go", "echo > main.go\n", deny},
	} {
		needs := InputNeeds("cat", e.call, CommandNeeds(e.call, w.dir, w.home))
		d := w.policy(e.mode, e.rules).Decide(needs...)
		if d.Effect != e.want || d.Effect == rule.Ask && len(d.Always) > 0 || !needs[0].MayWrite() {
			t.Errorf("%s [%s] %q: got %+v, want %s", e.mode, e.rules, e.call, d, e.want)
		}
	}
}
