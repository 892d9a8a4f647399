package engine

import (
	"errors"
	"fmt"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/store"
)

// rescue gets a request past a provider that refuses the history itself, by giving up ever more of it. What is given up
// stays so only if that helps. If nothing does, the history was not the cause, and the turn is taken out of it. Either way
// the next request differs from the refused one, so a session never breaks for good.
type rescue struct {
	t     *turn
	tried int   // how many remedies
	head  int64 // of the history before the first; 0 while there is nothing to put back
}

// remedy changes what the next attempt sends, or reports false if it has nothing to change.
type remedy func(t *turn, cause string) (changed bool, err error)

func remedies(kind model.Failure) []remedy {
	if kind == model.Overflow {
		return []remedy{summarizeAll}
	}
	return []remedy{shedOrRepeat, summarizeOlder, summarizeAll, forget}
}

// after returns nil if the failed request is worth another try.
func (r *rescue) after(err error) error {
	t, failure := r.t, refusal(err)
	if failure == nil || t.ctx.Err() != nil {
		return r.giveUp(err)
	}
	if r.head == 0 {
		t.s.mu.Lock()
		r.head = t.s.history.Head()
		t.s.mu.Unlock()
	}
	for all := remedies(failure.Kind); r.tried < len(all); {
		r.tried++
		changed, err := all[r.tried-1](t, failure.Message)
		if err != nil {
			return r.giveUp(err)
		}
		if changed {
			return t.tell()
		}
	}
	t.drop("The provider refused this turn.")
	return err
}

// giveUp puts back what the remedies took, since a Stop or another failure has left open whether they helped.
func (r *rescue) giveUp(err error) error {
	if s := r.t.s; r.head != 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.putBack(r.head)
	}
	return err
}

// putBack makes an earlier history the present one. It fails only if the store does, which the next turn will say.
// The caller holds s.mu.
func (s *Session) putBack(head int64) bool {
	s.state.Slack = 0
	return s.commit(store.Change{}) == nil && s.setHead(head) == nil
}

// shedOrRepeat leaves attachments out. With none it changes nothing, since gateways also refuse a request at random.
func shedOrRepeat(t *turn, cause string) (bool, error) {
	count := 0
	shed, err := t.rewrite(func(h *history.History) bool {
		count = h.Shed()
		return count > 0
	})
	t.s.notice(LevelWarning, "%s\nTrying again%s.", cause, unless(!shed, fmt.Sprintf(" without the conversation's attachments (%d)", count)))
	return true, err
}

func summarizeOlder(t *turn, cause string) (bool, error) {
	return t.compact(t.recent()/2, "", cause+"\nCompacting the conversation, and trying again with its older part summarized…")
}

func summarizeAll(t *turn, cause string) (bool, error) {
	return t.compact(0, "", cause+"\nCompacting the conversation, and trying again with a summary in its place…")
}

func forget(t *turn, _ string) (bool, error) {
	cut, ok := t.cut(0)
	if !ok {
		return false, nil
	}
	t.s.notice(LevelWarning, "The provider refused the summary too. Trying again with the earlier conversation left out.")
	return true, t.replace(cut, "The earlier conversation was left out, since the provider refused it. Look at the files, or ask, for what you need.")
}

// drop takes the turn out of the history, which is again as it was before the prompt, and tells the user why.
func (t *turn) drop(why string) {
	s := t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.putBack(t.checkpoint.Before) {
		return
	}
	if t.worked {
		s.history.AddNote("A turn was removed from this history here. Its calls had run, so files may have changed.")
	}
	_ = s.commit(store.Change{}, Event{
		Type: EventNotice, Level: LevelWarning,
		Text: why + " Your last message, and what followed it, will not be sent again. All before it is kept.",
	})
}

// refusal returns err if it is a provider's refusal of a request's content or size.
func refusal(err error) *model.Error {
	if failure, ok := errors.AsType[*model.Error](err); ok && (failure.Kind == model.Overflow || failure.Kind == model.Rejected) {
		return failure
	}
	return nil
}
