package engine

import (
	"strings"
	"testing"

	"bulkhead/engine/internal/prompts"
)

func TestTheModelIsToldWhetherAnyoneCanAnswer(t *testing.T) {
	l := newLab(t)
	for want, client := range map[string]Client{prompts.Attended: {Permissions: true}, prompts.Unattended: {}} {
		s, err := l.Create(l.ctx, CreateOptions{Attachment: Attachment{Cwd: l.dir, Client: client}})
		l.must(err)
		if _, requests := l.turn(s); !strings.Contains(requests[0].Text(), want) {
			t.Errorf("%q is missing from:\n%s", want, requests[0].Text())
		}
	}
}
