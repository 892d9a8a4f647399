package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"

	"bulkhead/fixtures/identity"
	"bulkhead/fixtures/scripted"
	"bulkhead/mcpsession"
)

func TestMain(m *testing.M) {
	identity.RunIfAsked()
	goleak.VerifyTestMain(m)
}

// lab is an engine with a scratch home and project, and a scripted model.
type lab struct {
	*Engine
	t            testing.TB
	ctx          context.Context
	dir, journal string
	model        *scripted.Server
}

func newLab(t testing.TB) *lab {
	t.Helper()
	home := t.TempDir()
	l := &lab{t: t, dir: t.TempDir(), journal: filepath.Join(home, "journal"), model: scripted.Start()}
	t.Cleanup(l.model.Close)
	var cancel context.CancelFunc
	l.ctx, cancel = context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	settings := filepath.Join(home, "config.json")
	l.must(os.WriteFile(settings, fmt.Appendf(nil, `{"model": "test/m", "permissions": [{"action": "ctx*", "effect": "allow"}],
		"providers": {"test": {"api": "openai-chat", "baseURL": %q, "apiKey": "k", "models": {"m": {"contextWindow": 100000000, "images": true}}}}}`,
		l.model.BaseURL(scripted.Chat)), 0o600))
	var err error
	l.Engine, err = New(Options{Environ: []string{
		"HOME=" + home, "USERPROFILE=" + home, "BULKHEAD_CONFIG=" + settings, "BULKHEAD_DATA=" + filepath.Join(home, "data"),
		"PATH=" + os.Getenv("PATH"), "SystemRoot=" + os.Getenv("SystemRoot"), "GORACE=atexit_sleep_ms=0",
	}})
	l.must(err)
	t.Cleanup(func() {
		l.must(l.Close())
		if refusals := l.model.Refusals(); len(refusals) > 0 {
			t.Errorf("the model refused: %q", refusals)
		}
	})
	return l
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) server(name, who string, flags ...string) mcpsession.Definition {
	return mcpsession.Definition{Name: name, Transport: mcpsession.Stdio, Command: identity.Command(who, append(flags, "-journal", l.journal)...)}
}

func (l *lab) session(servers ...mcpsession.Definition) *Session {
	l.t.Helper()
	s, err := l.Create(l.ctx, CreateOptions{Attachment: Attachment{Cwd: l.dir, Servers: servers, Client: Client{Permissions: true}}})
	l.must(err)
	return s
}

func (l *lab) start(s *Session, steps ...scripted.Step) (Cursor, *scripted.Script) {
	l.t.Helper()
	script := l.model.Script(steps...)
	from, err := s.Prompt(l.ctx, Text(script.Tag))
	l.must(err)
	return from, script
}

// until returns the events after a cursor, up to the first of a type.
func (l *lab) until(s *Session, from Cursor, last EventType) (events []Event) {
	l.t.Helper()
	for e, err := range s.Events(l.ctx, from) {
		l.must(err)
		events = append(events, e)
		if e.Type == last {
			return events
		}
	}
	l.t.Fatalf("the session closed before an event of the type %s", last)
	return nil
}

func (l *lab) turn(s *Session, steps ...scripted.Step) (TurnEnd, []*scripted.Request) {
	l.t.Helper()
	from, script := l.start(s, steps...)
	events := l.until(s, from, EventTurnEnded)
	return *events[len(events)-1].End, script.Requests()
}

func jsonOf(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
