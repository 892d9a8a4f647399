package soak

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

// ledger is what an editor has been told of one session, and so what no later process may lose.
type ledger struct {
	id string
	// prompts are those that were answered or reached the model, and answers the texts of the turns that ended.
	prompts, answers []string
	// calls are the tool calls that were shown, by id.
	calls map[string]editor.Update
	// replayed is the last replay, with which each later one must begin.
	replayed []string
	// known are the words that the model must still be sent.
	known []string
}

func newLedger(id string) *ledger { return &ledger{id: id, calls: map[string]editor.Update{}} }

// turn plays a turn, and enters as much of it as was acknowledged.
func (l *ledger) turn(w *world.World, s *editor.Session, steps ...scripted.Step) (world.Turn, error) {
	script := w.Model.Script(steps...)
	prompt := "Go on. " + script.Tag
	turn, err := s.Prompt(prompt)
	requests := script.Requests()
	if err == nil || len(requests) > 0 {
		l.prompts, l.known = append(l.prompts, prompt), append(l.known, prompt)
	}
	if err == nil && turn.StopReason != "end_turn" {
		err = fmt.Errorf("the turn ended with %q", turn.StopReason)
	}
	if err == nil {
		l.answers = append(l.answers, turn.Updates.Text())
		l.saw(turn.Updates)
	}
	return world.Turn{Turn: turn, Requests: requests}, err
}

// saw enters the tool calls that an editor has shown.
func (l *ledger) saw(updates editor.Updates) {
	for _, c := range updates.ToolCalls() {
		l.calls[c.ToolCallID] = c
	}
}

func finished(c editor.Update) bool { return c.Status == "completed" || c.Status == "failed" }

// load loads the session, and checks that its replay holds all that was acknowledged.
func (l *ledger) load(w *world.World, ed *editor.Editor, servers ...editor.Server) (*editor.Session, error) {
	s, err := ed.Load(l.id, w.Project, servers...)
	if err != nil {
		return nil, err
	}
	return s, errors.Join(
		inOrder("prompt", s.Replayed.UserText(), l.prompts),
		inOrder("answer", s.Replayed.Text(), l.answers),
		l.checkCalls(s.Replayed),
		l.checkGrowth(s.Replayed),
	)
}

func inOrder(what, text string, parts []string) error {
	for _, part := range parts {
		_, rest, found := strings.Cut(text, part)
		if !found {
			return fmt.Errorf("the %s %.300q is lost or out of order; what is left is %.1000q", what, part, text)
		}
		text = rest
	}
	return nil
}

func (l *ledger) checkCalls(replay editor.Updates) error {
	replayed := map[string]editor.Update{}
	for _, c := range replay.ToolCalls() {
		if _, twice := replayed[c.ToolCallID]; twice || !finished(c) {
			return fmt.Errorf("%s (%s) is replayed twice, or is left %s", c.ToolCallID, c.Title, c.Status)
		}
		replayed[c.ToolCallID] = c
	}
	for id, was := range l.calls {
		is, found := replayed[id]
		switch {
		case !found || string(is.RawInput) != string(was.RawInput):
			return fmt.Errorf("%s (%s) was shown, and is lost", id, was.Title)
		case finished(was) && (is.Status != was.Status || is.Content.Text() != was.Content.Text()):
			return fmt.Errorf("%s was shown as %s %q, and is replayed as %s %q", id, was.Status, was.Content.Text(), is.Status, is.Content.Text())
		}
	}
	return nil
}

func (l *ledger) checkGrowth(replay editor.Updates) error {
	var now []string
	for _, u := range replay {
		if strings.HasSuffix(u.Kind, "_chunk") || strings.HasPrefix(u.Kind, "tool_call") {
			now = append(now, string(u.Raw))
		}
	}
	before := l.replayed
	l.replayed = now
	if len(now) < len(before) || !slices.Equal(now[:len(before)], before) {
		return fmt.Errorf("a replay does not begin with the last one:\nwas %.3000s\nis  %.3000s", before, now)
	}
	return nil
}

// goOn checks that the session takes another turn, with a request that the model accepts and that has forgotten nothing.
func (l *ledger) goOn(w *world.World, s *editor.Session) error {
	answer := fmt.Sprintf("Answer %d.", len(l.prompts))
	turn, err := l.turn(w, s, scripted.Say(answer))
	switch {
	case err != nil:
		return err
	case len(turn.Requests) != 1 || !strings.HasSuffix(turn.Updates.Text(), answer):
		return fmt.Errorf("the next turn took %d requests, and said %q", len(turn.Requests), turn.Updates.Text())
	}
	err = inOrder("message to the model", turn.Requests[0].Text(), l.known)
	l.known = append(l.known, answer)
	return err
}

// audit is load and goOn.
func (l *ledger) audit(w *world.World, ed *editor.Editor) error {
	s, err := l.load(w, ed)
	if err != nil {
		return err
	}
	return errors.Join(l.goOn(w, s), s.Close())
}
