package window

import (
	"strings"
	"testing"

	"bulkhead/engine/internal/model"
)

func errServer() error   { return &model.Error{Kind: model.Transient, ServerError: true, Message: "500"} }
func errRejected() error { return &model.Error{Kind: model.Rejected, Message: "400"} }
func errOverflow() error { return &model.Error{Kind: model.Overflow, Message: "too long"} }

func failingSession() *session {
	s := newSession(100_000)
	s.prompt("EARLIER")
	s.stepAs("read", "read", `{}`, model.Part{Kind: model.KindMedia, MIME: "image/png"})
	s.step("task", `{"description":"look"}`, "REPORT "+filler(2000))
	s.reply("ANSWER " + filler(2000))
	s.prompt("CURRENT")
	return s
}

func TestRemediesAreEachTriedOnce(t *testing.T) {
	const shed, again, older, all, unpinned, left = "attachments (1)", "again.", "older part", "in its place", "kept beside", "left out"
	for name, c := range map[string]struct {
		failures []error // the last one repeats
		want     []string
	}{
		"rejections":                    {[]error{errRejected()}, []string{shed, again, older, all, unpinned, left}},
		"server errors":                 {[]error{errServer()}, []string{again, shed, older, all, unpinned, left}},
		"overflows":                     {[]error{errOverflow()}, []string{all, unpinned}},
		"an overflow after a rejection": {[]error{errRejected(), errOverflow()}, []string{shed, all, unpinned}},
		"a rejection after an overflow": {[]error{errOverflow(), errRejected()}, []string{all, again, older, unpinned, left}},
	} {
		t.Run(name, func(t *testing.T) {
			s := failingSession()
			rescue, verdict := NewRescue(s, false), Retry
			for i := 0; verdict == Retry; i++ {
				verdict, _ = rescue.After(c.failures[min(i, len(c.failures)-1)])
			}
			if verdict != DropTurn || len(s.told) != len(c.want) {
				t.Fatalf("verdict %d after %q", verdict, s.told)
			}
			for i, want := range c.want {
				has(t, s.told[i], want)
			}
			has(t, s.text(), "CURRENT")
		})
	}
}

func TestAnOutageIsNoFaultOfTheHistory(t *testing.T) {
	s := failingSession()
	s.answer = func(model.Request) (model.Reply, error) { return model.Reply{}, errServer() }
	before := s.text()
	verdict, err := NewRescue(s, false).After(errServer())
	if verdict != GiveUp || err == nil || s.text() != before {
		t.Errorf("verdict %d with %v, after %q", verdict, err, s.told)
	}
	lacks(t, textOf(s.asked[0]), "EARLIER", "CURRENT")
}

func TestServerErrorsDropNoTurnThatTheProviderHasAnswered(t *testing.T) {
	rescue, verdict := NewRescue(failingSession(), true), Retry
	for verdict == Retry {
		verdict, _ = rescue.After(errServer())
	}
	if verdict != GiveUp {
		t.Errorf("verdict %d", verdict)
	}
}

func TestOtherFailuresAreNotRescued(t *testing.T) {
	s := failingSession()
	for _, kind := range []model.Failure{model.Transient, model.Permanent, model.Unauthorized} {
		if verdict, _ := NewRescue(s, false).After(&model.Error{Kind: kind}); verdict != GiveUp || len(s.asked) > 0 {
			t.Errorf("kind %d: verdict %d after %q", kind, verdict, strings.Join(s.told, "; "))
		}
	}
}
