package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

// Whatever befalls a session, no API refuses its next request. The world fails the test at any refusal.
func TestNoRequestIsEverRefused(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t)
			w.SkipSchema = true
			for _, api := range scripted.APIs() {
				w.Configure(JSON{"providers": JSON{api: w.Provider(api)}})
			}
			w.Configure(JSON{"permissions": rules("allow", "*", "*")})
			m := &mishaps{w: w, r: rand.New(rand.NewPCG(seed, 1))}
			m.s = w.Open(w.Launch(editor.Plain()), m.server())
			for range 30 {
				m.next()
			}
			equal(t, "the last turn", w.Turn(m.s).StopReason, "end_turn")
		})
	}
}

type mishaps struct {
	w *world.World
	r *rand.Rand
	s *editor.Session
}

func (m *mishaps) server() editor.Server { return m.w.Server("ctx", "alpha") }

func (m *mishaps) next() {
	switch m.r.IntN(10) {
	case 0:
		m.w.Command(m.s, "/compact")
	case 1:
		m.w.Command(m.s, []string{"/undo", "/undo", "/redo"}[m.r.IntN(3)])
	case 2, 3:
		_, err := m.s.SetOption("model", scripted.APIs()[m.r.IntN(4)]+[]string{"/m", "/deep"}[m.r.IntN(2)])
		m.w.Must(err)
	case 4, 5:
		endings := []scripted.Reply{
			thinking(scripted.Say("Done.")), {Thought: "Only a thought.", Fail: scripted.OutputLimit},
			{Text: "No", Fail: scripted.Refusal}, scripted.Fail(scripted.Overflow), scripted.Fail(scripted.TooLarge), scripted.Fail(scripted.BadKey),
		}
		_, _ = m.w.Start(m.s, append(m.steps(), endings[m.r.IntN(len(endings))])...).Turn() // some endings fail the turn
	default:
		m.interrupt()
	}
}

func (m *mishaps) steps() (steps []scripted.Step) {
	choices := []scripted.ToolCall{
		{Name: "ctx_whoami"}, {Name: "ctx_media"}, {Name: "ctx_echo", Args: `{"text":""}`}, {Name: "ctx_fail", ID: "same"},
		{Name: "glob", Args: `{"pattern`}, {Name: "no.such"}, {Name: "ctx_big", Args: `{"bytes":3000}`},
	}
	for range m.r.IntN(3) {
		reply := scripted.Reply{Text: []string{"", " ", "Next."}[m.r.IntN(3)], Thought: strings.Repeat("Hm.", m.r.IntN(2))}
		for range 1 + m.r.IntN(3) {
			reply.Calls = append(reply.Calls, choices[m.r.IntN(len(choices))])
		}
		steps = append(steps, reply)
	}
	return steps
}

// interrupt stops a turn while the model is writing or a tool is running, by a cancel, a crash or a fork.
func (m *mishaps) interrupt() {
	w, steps := m.w, m.steps()
	var running world.Running
	if m.r.IntN(2) == 0 {
		running = w.Start(m.s, append(steps, thinking(scripted.Hang([]string{"", "Half a"}[m.r.IntN(2)])))...)
		running.AwaitRequest(len(steps) + 1)
	} else {
		hung := fmt.Sprint("hang ", m.r.Uint64())
		running = w.Start(m.s, append(steps, thinking(calls(
			scripted.ToolCall{Name: "ctx_whoami"}, toolCall("ctx_hang", JSON{"note": hung}), scripted.ToolCall{Name: "ctx_whoami"})))...)
		w.Must(m.s.Await("the hanging call", func(us editor.Updates) bool {
			all := us.ToolCalls()
			return len(all) > 0 && strings.Contains(string(all[len(all)-1].RawInput), hung)
		}))
	}
	if m.r.IntN(3) == 0 {
		_, err := m.s.Steer("And another thing.")
		w.Must(err)
	}
	var err error
	switch m.r.IntN(3) {
	case 0:
		w.Must(m.s.Cancel())
		running.End()
	case 1:
		w.Must(m.s.Editor.Kill())
		m.s = w.Reopen(w.Launch(editor.Plain()), m.s.ID, m.server())
	default:
		original := m.s
		m.s, err = original.Editor.Fork(original.ID, w.Project, m.server())
		w.Must(err)
		w.Must(original.Close())
	}
}
