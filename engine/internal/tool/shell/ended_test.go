//go:build unix

package shell

import (
	"slices"
	"strings"
	"testing"
)

func watchEnds(s *Shell) <-chan string {
	ends := make(chan string, 2*maxListed)
	s.options.JobEnded = func(summary string) { ends <- summary }
	return ends
}

func TestEndIsAnnouncedOnce(t *testing.T) {
	s := newShell(t)
	ends := watchEnds(s)
	expect(t, s, bashArgs{Command: "cat gate; echo late; exit 1", Background: true}, "job 1: running")
	open(s)
	const want = "Job 1 ended (exit status 1): cat gate; echo late; exit 1"
	if got := <-ends; got != want {
		t.Errorf("the user is told %q", got)
	}
	if got := s.Ended(); !slices.Equal(got, []string{want + " (it has unread output: get it with job)"}) {
		t.Errorf("the model is told %q", got)
	}
	expect(t, s, bashArgs{Command: "cat gate &"}, "is now job 2")
	open(s)
	if got := <-ends; !strings.HasPrefix(got, "Job 2 ended") {
		t.Errorf("the user is told %q", got)
	}
	expect(t, s, jobArgs{ID: 2}, "exit status 0")
	if got := s.Ended(); len(got) > 0 {
		t.Errorf("the model is told again: %q", got)
	}
}

func TestKnownEndsAreNotAnnounced(t *testing.T) {
	s := newShell(t)
	ends := watchEnds(s)
	expect(t, s, bashArgs{Command: "exit 1"}, "exit status 1")
	expect(t, s, bashArgs{Command: "sleep 60", Background: true}, "job 1")
	expect(t, s, jobArgs{ID: 1, Stop: true}, "stopped")
	expect(t, s, bashArgs{Command: "cat", Background: true}, "job 2")
	expect(t, s, jobArgs{ID: 2, CloseStdin: true, Wait: 30000}, "exit status 0")
	s.running.Wait()
	expect(t, s, bashArgs{Command: "sleep 60", Background: true}, "job 3")
	s.Close()
	if got := s.Ended(); len(ends) > 0 || len(got) > 0 {
		t.Errorf("the user is told %d times, and the model %q", len(ends), got)
	}
}

func TestOnlyTheLatestEndsAreKept(t *testing.T) {
	s := newShell(t)
	for range maxListed + 1 {
		j := newJob("x", "", &capture{}, filter{})
		s.register(j)
		s.announce(j)
	}
	if got := s.Ended(); len(got) != maxListed || !strings.HasPrefix(got[0], "Job 2 ") {
		t.Errorf("got %q", got)
	}
}
