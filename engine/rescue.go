package engine

import (
	"fmt"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/store"
)

// rescue gets a request past a provider that refuses the history itself, by giving up ever more of it. If nothing helps,
// the history was not the cause: it is put back, and the turn is taken out of it. Either way the next request differs
// from the refused one, so a session never breaks for good.
type rescue struct {
	t                          *turn
	shed, compacted, forgotten bool
}

func (t *turn) newRescue() *rescue { return &rescue{t: t} }

// after returns nil if it has made a change after which the failed request is worth another try.
func (r *rescue) after(err error) error {
	failure := refusal(err)
	if failure == nil || r.t.ctx.Err() != nil {
		return err
	}
	changed, stepErr := r.step(failure)
	if stepErr != nil {
		return stepErr
	}
	if !changed {
		r.t.drop("The provider refused this turn.")
		return err
	}
	return r.t.tell()
}

func (r *rescue) step(failure *model.Error) (changed bool, err error) {
	t, rejected := r.t, failure.Kind == model.Rejected
	if rejected && !r.shed {
		r.shed = true
		count := 0
		changed, err = t.rewrite(func(h *history.History) bool {
			count = h.Shed()
			return count > 0
		})
		if changed {
			t.s.notice(LevelWarning, "%s\nTrying again without the conversation's attachments (%d).", failure.Message, count)
			return true, err
		}
	}
	if !r.compacted {
		r.compacted = true
		return t.compact(0, "", fmt.Sprintf("%s\nCompacting the conversation, and trying again with a summary in its place…", failure.Message))
	}
	cut, ok := t.cut(0)
	if !rejected || r.forgotten || !ok {
		return false, nil
	}
	r.forgotten = true
	t.s.notice(LevelWarning, "The provider refused the summary too. Trying again with the earlier conversation left out.")
	return true, t.replace(cut, "The earlier conversation was left out, since the provider refused it. Look at the files, or ask, for what you need.")
}

// drop takes the turn out of the history, which is again as it was before the prompt, and tells the user why.
func (t *turn) drop(why string) {
	s := t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.commit(store.Change{}) != nil || s.setHead(t.checkpoint.Before) != nil {
		return // the store is failing, which the next turn will say
	}
	s.state.Slack = 0
	if t.worked {
		s.history.AddNote("A turn was removed from this history here. Its calls had run, so files may have changed.")
	}
	_ = s.commit(store.Change{}, Event{
		Type: EventNotice, Level: LevelWarning,
		Text: why + " Your last message, and what followed it, will not be sent again. All before it is kept.",
	})
}
