package engine

import (
	"fmt"
	"strings"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/prompts"
	"bulkhead/internal/textfmt"
)

// bytesPerToken is about what prose and code come to.
const bytesPerToken = 4

// In tokens.
const (
	// minOutput is the least room that a request leaves for its reply.
	minOutput = 2048
	// The history is shrunk when less than a sixth of the window, or maxReserve, is left.
	maxReserve = 40_000
	// maxRecent is the most of the latest history that pruning leaves alone. Compaction keeps half as much.
	maxRecent = 40_000
)

// overhead estimates the tokens that every request has before its messages.
func (t *turn) overhead() int { return textTokens(t.s.systemPrompt()) + t.s.tools().tokens }

func textTokens(text string) int { return model.Tokens([]model.Part{model.Text(text)}) }

// used estimates the tokens of the next request.
func (t *turn) used() int {
	overhead := t.overhead()
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	estimate := overhead + t.s.history.Tokens()
	// The provider's count corrects the estimate, but only so far downwards: some local servers count just what their
	// cache lacked, or what was left after they silently cut the request.
	return max(estimate+t.s.state.Slack, estimate*3/4)
}

// usage brings the figures of the context up to date, and returns the event that tells them. The caller holds s.mu.
func (t *turn) usage(overhead int) Event {
	st := &t.s.state
	st.Usage.ContextUsed = max(overhead+t.s.history.Tokens()+st.Slack, 0)
	if t.model != nil {
		st.Usage.ContextSize = t.model.Info.ContextWindow
	}
	return Event{Type: EventUsage, Usage: &st.Usage}
}

// rewrite applies a change to the history other than growth, and commits it if it reports that it made one.
func (t *turn) rewrite(change func(h *history.History) bool) (changed bool, err error) {
	overhead := t.overhead()
	err = t.s.update(func() []Event {
		if changed = change(t.s.history); !changed {
			return nil
		}
		return []Event{t.usage(overhead)}
	})
	return changed, err
}

// recent is how many tokens count as the latest history.
func (t *turn) recent() int { return min(t.model.Info.ContextWindow/4, maxRecent) }

// fit makes room before the window fills: by dropping old tool output if that is enough, and else by compaction.
func (t *turn) fit() error {
	window := t.model.Info.ContextWindow
	limit := window - min(window/6, maxReserve)
	if t.used() <= limit {
		return nil
	}
	recent := t.recent()
	pruned, err := t.rewrite(func(h *history.History) bool { return h.Prune(recent, window/10) })
	if err != nil {
		return err
	}
	if pruned && t.used() <= limit-window/10 {
		t.s.notice(LevelInfo, "The context was nearly full, so old tool output was dropped from it.")
		return nil
	}
	// Tools and facts come back whole after any compaction.
	fixed := t.overhead()
	for _, fact := range t.facts(t.s.tools()) {
		fixed += textTokens(fact.Text)
	}
	if fixed > limit-window/10 {
		t.s.warnOnce("window", fmt.Sprintf("Tools and instructions alone take about %d of this model's %d tokens of context. "+
			"Give it a larger context, switch some tools off, or shorten the instructions: /context shows their sizes.", fixed, window))
		if t.used()-fixed < window/4 {
			return nil // a summary would be no smaller
		}
	}
	if _, err = t.compact(recent/2, "", "The context is nearly full. Compacting the conversation…"); err != nil {
		return err
	}
	return t.tell()
}

func (t *turn) cut(keep int) (history.Cut, bool) {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	return t.s.history.Cut(min(keep, t.s.history.Tokens()/3+1))
}

// compact puts a summary in the place of all but the latest keep tokens, after telling the user why. It reports false if
// there is nothing to summarize.
func (t *turn) compact(keep int, focus, why string) (bool, error) {
	cut, ok := t.cut(keep)
	if !ok {
		return false, nil
	}
	t.s.notice(LevelInfo, "%s", why)
	summary, err := t.summarize(cut, focus)
	if err != nil {
		return false, err
	}
	summary = "The earlier conversation was compacted into this summary:\n\n" + summary
	if files := cut.Files(); len(files) > 0 {
		summary += "\n\nFiles that you edited: " + strings.Join(files, ", ")
	}
	return true, t.replace(cut, summary)
}

func (t *turn) replace(cut history.Cut, summary string) error {
	_, err := t.rewrite(func(h *history.History) bool {
		if plan := t.s.state.Plan; len(plan) > 0 {
			summary += "\n\nYour todo list:\n" + planText(plan)
		}
		h.Compact(cut, summary)
		t.s.state.Slack = 0
		return true
	})
	return err
}

// summarize asks the model for a summary, of ever less of the transcript while it refuses. If it will give none, an
// excerpt of what was said stands in, so that the session can always go on.
func (t *turn) summarize(cut history.Cut, focus string) (string, error) {
	const tries, excerpt = 3, 8 << 10
	info, system := t.model.Info, prompts.Summary
	if focus != "" {
		system += "\n\nThe user asks you to stress: " + focus
	}
	limit := info.ContextWindow * 2 // bytes: at most two thirds of the window, even for dense text
	for try := range tries {
		transcript := cut.Transcript(limit, try < tries-1)
		var reply model.Reply
		err := t.retry(func() (err error) {
			reply, err = t.model.Converse().Step(t.ctx, sideRequest(info, system, transcript), func(model.Delta) {})
			return err
		})
		t.s.spend(info, reply.Usage)
		if summary := strings.TrimSpace(reply.Message.Text()); err == nil && summary != "" && reply.Stop != model.StopRefusal {
			return textfmt.Clip(summary, info.ContextWindow), nil
		}
		if err != nil && refusal(err) == nil {
			return "", fmt.Errorf("the conversation could not be compacted: %w", err)
		}
		limit = len(transcript) / 3
	}
	t.s.notice(LevelWarning, "The model would not summarize the conversation, so only an excerpt of it stays in the context.")
	return cut.Transcript(min(excerpt, info.ContextWindow/2), false), nil
}
