package soak

import (
	"errors"
	"slices"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

const rivals = 8

func launchRivals(w *world.World) []*editor.Editor {
	eds := make([]*editor.Editor, rivals)
	for i := range eds {
		eds[i] = w.Launch(profile())
	}
	return eds
}

// Eight processes make the store at the same moment, and then all write to it without a pause.
func TestEightProcessesShareAStore(t *testing.T) {
	t.Parallel()
	for range size(1, 25) {
		t.Run("", func(t *testing.T) {
			w := newWorld(t)
			w.Write("notes.txt", "Some notes.\n")
			eds, ledgers := launchRivals(w), make([]*ledger, rivals)
			w.Must(errors.Join(together(rivals, func(i int) error {
				s, err := eds[i].NewSession(w.Project)
				if err != nil {
					return err
				}
				ledgers[i] = newLedger(s.ID)
				for n := 0; n < size(4, 10) && err == nil; n++ {
					err = busyWork(w, s, ledgers[i])
				}
				return errors.Join(err, s.Close())
			})...))

			w.Must(errors.Join(together(rivals, func(i int) error { return ledgers[(i+1)%rivals].audit(w, eds[i]) })...))
			page, err := eds[0].List(acp.ListSessionsRequest{})
			w.Must(err)
			if len(page.Sessions) != rivals {
				t.Errorf("%d sessions are listed, want %d", len(page.Sessions), rivals)
			}
			// They all leave at once too, when the last one tidies the store's files.
			w.Must(errors.Join(together(rivals, func(i int) error { return eds[i].Close() })...))
			w.Must(ledgers[0].audit(w, w.Launch(profile())))
			if log := w.Log(); strings.Contains(log, "locked") || strings.Contains(log, `"level":"error"`) {
				t.Error("the log tells of a failure")
			}
		})
	}
}

// busyWork takes each kind of transaction once.
func busyWork(w *world.World, s *editor.Session, l *ledger) error {
	if _, err := l.turn(w, s, call("read", world.JSON{"path": "notes.txt"})); err != nil {
		return err
	}
	fork, err := s.Editor.Fork(s.ID, w.Project)
	if err != nil {
		return err
	}
	_, titleErr := s.SetTitle("Mine")
	_, listErr := s.Editor.List(acp.ListSessionsRequest{})
	return errors.Join(titleErr, listErr, fork.Delete())
}

// Eight processes have one session open, and prompt it at the same moment. One drives it and the others are told why
// they cannot. When the driver goes, by any way, the rest race again, and the winner knows all that went before.
func TestOneDriverForEachSession(t *testing.T) {
	t.Parallel()
	for i := range size(1, 25) {
		t.Run("", func(t *testing.T) {
			w, r := newWorld(t), random(i)
			eds := launchRivals(w)
			first := w.Open(eds[0])
			w.Must(first.Close())
			l, sessions := newLedger(first.ID), make([]*editor.Session, rivals)
			w.Must(errors.Join(together(rivals, func(i int) (err error) {
				sessions[i], err = eds[i].Load(l.id, w.Project)
				return err
			})...))

			for len(sessions) > 0 {
				i := raceToPrompt(t, w, l, sessions)
				driver := sessions[i]
				sessions = slices.Delete(sessions, i, i+1)
				w.Must(l.goOn(w, driver))
				w.Must(pick(r, driver.Close, driver.Editor.Close, driver.Editor.Kill)())
			}
			w.Must(l.audit(w, w.Launch(profile())))
		})
	}
}

// raceToPrompt returns the index of the one whose prompt was taken.
func raceToPrompt(t *testing.T, w *world.World, l *ledger, sessions []*editor.Session) int {
	t.Helper()
	script := w.Model.Script(scripted.Say("Mine."))
	errs := together(len(sessions), func(i int) error {
		_, err := sessions[i].Prompt(script.Tag)
		return err
	})
	winner := slices.Index(errs, nil)
	if winner < 0 || len(script.Requests()) != 1 {
		t.Fatalf("the model got %d requests, and the prompts were answered with %v", len(script.Requests()), errs)
	}
	for _, err := range slices.Delete(errs, winner, winner+1) {
		says(t, err, "another window or process", "fork")
	}
	l.prompts, l.answers, l.known = append(l.prompts, script.Tag), append(l.answers, "Mine."), append(l.known, script.Tag, "Mine.")
	return winner
}
