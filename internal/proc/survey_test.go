//go:build unix

package proc

import (
	"testing"

	"bulkhead/internal/proc/proctest"
)

func TestSurveyedDescendantOfACrashedChildIsEnded(t *testing.T) {
	p := start(t, newKeeper(t), Spec{Command: command("session", "ready", "read"), Stdin: true})
	browser := readPids(t, p.Stdout, 2)[0]
	p.Survey()
	kill(p.Pid())
	<-p.Done()
	p.Release()
	if proctest.Alive(browser) {
		kill(browser)
		t.Error("the orphan is still running")
	}
}

func TestSurveyedSessionIsForgottenWhenItEmpties(t *testing.T) {
	k := newKeeper(t)
	p := start(t, k, Spec{Command: command("session", "ready", "read"), Stdin: true})
	browser := readPids(t, p.Stdout, 2)[0]
	sessions := func() int {
		k.guard.mu.Lock()
		defer k.guard.mu.Unlock()
		return len(k.guard.families[p.id].sessions)
	}
	p.Survey()
	before := sessions()
	kill(browser)
	p.followers.Wait()
	if before != 2 || sessions() != 1 {
		t.Errorf("the keeper knew %d sessions, and then %d", before, sessions())
	}
}

func BenchmarkSurvey(b *testing.B) {
	p := start(b, newKeeper(b), Spec{Command: []string{"cat"}, Stdin: true})
	for b.Loop() {
		p.Survey()
	}
}
