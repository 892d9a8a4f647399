package window

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/prompts"
)

// minUnpin is how many tokens the pins must take before dropping them is tried as a remedy of its own.
const minUnpin = 1000

// refusal is a way for a request to fail that its history may be the cause of.
type refusal int

const (
	notRefused refusal = iota
	overflow
	rejection
	// serverError is one that has outlasted the retries.
	serverError
)

func refusalOf(err error) refusal {
	failure, ok := errors.AsType[*model.Error](err)
	switch {
	case !ok:
		return notRefused
	case failure.Kind == model.Overflow:
		return overflow
	case failure.Kind == model.Rejected:
		return rejection
	case failure.ServerError:
		return serverError
	}
	return notRefused
}

// remedy is a change to what the next attempt sends.
type remedy int

const (
	repeat remedy = iota
	shedMedia
	summarizeOlder
	summarizeAll
	unpin
	forget
)

// remedies lists what to try against a refusal, from the least loss to the greatest.
func (kind refusal) remedies() []remedy {
	switch kind {
	case overflow:
		return []remedy{summarizeAll, shedMedia, unpin}
	case rejection:
		return []remedy{shedMedia, repeat, summarizeOlder, summarizeAll, unpin, forget}
	default:
		// The error may have passed by now, so try the unchanged request once more before giving anything up.
		return []remedy{repeat, shedMedia, summarizeOlder, summarizeAll, unpin, forget}
	}
}

// Verdict says what is to follow a failed request.
type Verdict int

// The verdicts. After any but Retry, the caller puts back the history as it was before the first remedy.
const (
	// Retry means that the request is worth sending again, with the history as it now is.
	Retry Verdict = iota
	// GiveUp means that the history is not known to be the cause.
	GiveUp
	// DropTurn means that no remedy helped, which leaves the turn itself as the cause.
	DropTurn
)

// Rescue gets one request past a provider that refuses its history, by giving up ever more of it. It tries each remedy
// once, however the failures change on the way.
type Rescue struct {
	session Session
	// answered says that the provider has already answered this turn's prompt.
	answered bool
	probed   bool
	tried    []remedy
}

// NewRescue returns the rescue of a session's next request. answered says that it is not its turn's first.
func NewRescue(s Session, answered bool) *Rescue { return &Rescue{session: s, answered: answered} }

// ExpectsServerErrors reports whether server errors have already outlasted the retries, and are not worth waiting out.
func (r *Rescue) ExpectsServerErrors() bool { return r.probed }

// Tried reports whether a remedy has been applied.
func (r *Rescue) Tried() bool { return len(r.tried) > 0 }

// After applies the next remedy for a request's error. With any verdict but Retry it returns the error to tell.
func (r *Rescue) After(failure error) (Verdict, error) {
	kind := refusalOf(failure)
	if kind == notRefused {
		return GiveUp, failure
	}
	if kind == serverError && !r.probed {
		r.probed = true
		if !providerIsUp(r.session) {
			return GiveUp, failure
		}
	}
	for _, next := range kind.remedies() {
		if slices.Contains(r.tried, next) {
			continue
		}
		changed, err := r.apply(next, cause(failure))
		if err != nil {
			return GiveUp, err
		}
		if changed {
			r.tried = append(r.tried, next)
			return Retry, nil
		}
	}
	if kind == serverError && r.answered {
		return GiveUp, failure // the prompt got through before, so the fault is the provider's
	}
	return DropTurn, failure
}

// providerIsUp sends the request without its history. If that works, the history is the cause and not an outage.
func providerIsUp(s Session) bool {
	request := s.Request()
	request.Messages = []*model.Message{&history.Note(prompts.Probe).Message}
	request.MaxOutput = minOutput
	_, err := s.Ask(request)
	return err == nil
}

// cause returns the provider's failure in words, without the advice that goes with giving up.
func cause(err error) string {
	failure, _ := errors.AsType[*model.Error](err)
	return failure.Message
}

// apply tells the user of a remedy and applies it. It reports false if the remedy has nothing to change.
func (r *Rescue) apply(next remedy, cause string) (changed bool, err error) {
	s := r.session
	switch next {
	case repeat:
		// Gateways also refuse a request at random.
		s.Warn(cause + "\nTrying again.")
		return true, nil
	case shedMedia:
		return r.shedMedia(cause)
	case summarizeOlder:
		return compact(s, compaction{
			keep: usualKeep(s), refused: true,
			announcement: cause + "\nCompacting the conversation, and trying again with its older part summarized…",
		})
	case summarizeAll:
		return compact(s, compaction{
			refused:      true,
			announcement: cause + "\nCompacting the conversation, and trying again with a summary in its place…",
		})
	case unpin:
		return r.unpin(cause)
	default:
		return r.forget()
	}
}

func (r *Rescue) shedMedia(cause string) (bool, error) {
	entries, count := withoutMedia(r.session.History())
	if count == 0 {
		return false, nil
	}
	r.session.Warn(fmt.Sprintf("%s\nTrying again without the conversation's attachments (%d).", cause, count))
	return true, r.session.Replace(entries)
}

func (r *Rescue) unpin(cause string) (bool, error) {
	entries := r.session.History()
	rest := slices.DeleteFunc(slices.Clone(entries), func(e *history.Entry) bool { return e.Pin != nil })
	if tokens(entries...)-tokens(rest...) < minUnpin {
		return false, nil
	}
	r.session.Warn(cause + "\nTrying again without the plan, skills, reports and earlier prompts that were kept beside the summary.")
	return true, r.session.Replace(rest)
}

func (r *Rescue) forget() (bool, error) {
	c, ok := divide(r.session.History(), 0)
	if !ok {
		return false, nil
	}
	r.session.Warn("The provider refused the summary too. Trying again with the earlier conversation left out.")
	notes := append(reminders(r.session, c), prompts.Forgotten)
	return true, r.session.Replace(c.join(nil, history.Note(strings.Join(notes, "\n\n"))))
}
