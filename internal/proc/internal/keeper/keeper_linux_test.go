package keeper

import (
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"
)

func FuzzParseStat(f *testing.F) {
	f.Add("cat", uint16(7), true)
	f.Add("a) Z 1 (\n", uint16(1), false)
	f.Fuzz(func(t *testing.T, name string, parent uint16, zombie bool) {
		state := map[bool]string{true: "Z", false: "S"}[zombie]
		got, alive := parseStat(fmt.Appendf(nil, "9 (%s) %s %d 9 9 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 5\n", name, state, parent))
		if got != int(parent) || alive == zombie {
			t.Errorf("parent %d, alive %v", got, alive)
		}
		parseStat([]byte(name))
	})
}

func FuzzMessage(f *testing.F) {
	f.Add(byte(Forget), uint64(1<<40), 4194303)
	f.Fuzz(func(t *testing.T, op byte, family uint64, session int) {
		m := Message{Op(op), family, session}
		if got := decode([messageSize]byte(m.Bytes())); got != m {
			t.Errorf("%v came back as %v", m, got)
		}
	})
}

func TestStrangersAndZombiesAreNotMembers(t *testing.T) {
	cmd := exec.Command("sleep", "60")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Wait() }()
	pid := cmd.Process.Pid

	var stale, own Family
	stale.Add(pid)
	stale.Reaped(pid)
	if got := stale.Living(); len(got) != 0 || len(stale.Sessions()) != 0 {
		t.Errorf("a process with a reused id counts as family: %v", got)
	}
	own.Add(pid)
	if got := own.Living(); !slices.Equal(got, []int{pid}) {
		t.Errorf("living: %v", got)
	}
	End(own.Living, time.Sleep)
	if syscall.Kill(pid, 0) != nil || len(own.Sessions()) != 0 {
		t.Errorf("want a zombie whose session is forgotten; sessions: %v", own.Sessions())
	}
}
