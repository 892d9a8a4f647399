package soak

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

// user works in one session at a time, doing things at random, across any number of processes.
type user struct {
	w       *world.World
	effects *effects
	r       *rand.Rand
	ledgers []*ledger // the last is that of the session in use
	// titles and modes are the values that the session may have: the last that was acknowledged, and any asked for since.
	titles, modes []string

	servers []editor.Server
	session *editor.Session
}

func (u *user) ledger() *ledger { return u.ledgers[len(u.ledgers)-1] }

// arrive takes the work up in a new process, and checks what the last one left.
func (u *user) arrive(ed *editor.Editor, server editor.Server) (err error) {
	u.servers, u.session = []editor.Server{server}, nil
	if len(u.ledgers) == 0 {
		return u.begin(ed)
	}
	l := u.ledger()
	u.session, err = l.load(u.w, ed, u.servers...)
	if err != nil {
		return err
	}
	if mode := string(u.session.Modes.CurrentModeId); !slices.Contains(u.modes, mode) {
		return fmt.Errorf("the mode is %q, want one of %q", mode, u.modes)
	}
	page, err := ed.List(acp.ListSessionsRequest{})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(page.Sessions, u.describes) {
		return fmt.Errorf("%s is not listed with one of the titles %q", l.id, u.titles)
	}
	return l.goOn(u.w, u.session)
}

func (u *user) describes(info acp.SessionInfo) bool {
	return string(info.SessionId) == u.ledger().id && (u.titles == nil || info.Title != nil && slices.Contains(u.titles, *info.Title))
}

// leave enters what was shown up to the end of the process.
func (u *user) leave() {
	if u.session != nil {
		u.ledger().saw(u.session.Updates())
	}
}

func (u *user) begin(ed *editor.Editor) error {
	s, err := ed.NewSession(u.w.Project, u.servers...)
	if err != nil {
		return err
	}
	u.session, u.ledgers = s, append(u.ledgers, newLedger(s.ID))
	u.titles, u.modes = nil, []string{"default"}
	return nil
}

// work goes on until something fails.
func (u *user) work() (err error) {
	for err == nil {
		switch n := u.r.IntN(20); {
		case len(u.ledger().prompts) > 20: // Short sessions keep the replays quick.
			old := u.session
			err = old.Close()
			if err == nil {
				err = u.begin(old.Editor)
			}
		case n < 2:
			err = u.rename()
		case n < 4:
			err = u.switchMode()
		case n < 5:
			u.ledger().known = nil
			_, err = u.session.Prompt("/compact")
		case n < 6:
			err = u.session.Close()
			if err == nil {
				_, err = u.session.Editor.Resume(u.session.ID, u.w.Project, u.servers...)
			}
		default:
			err = u.turn()
		}
	}
	return err
}

func (u *user) rename() error {
	title := fmt.Sprint("Title ", u.r.Uint32())
	if u.titles != nil {
		u.titles = append(u.titles, title)
	}
	_, err := u.session.SetTitle(title)
	if err == nil {
		u.titles = []string{title}
	}
	return err
}

func (u *user) switchMode() error {
	mode := pick(u.r, "default", "accept-edits", "full-access")
	u.modes = append(u.modes, mode)
	err := u.session.SetMode(mode)
	if err == nil {
		u.modes = []string{mode}
	}
	return err
}

func (u *user) turn() error {
	var steps []scripted.Step
	for range u.r.IntN(4) {
		steps = append(steps, u.step())
	}
	last := scripted.Reply{Thought: "Nearly there."}
	for range 1 + u.r.IntN(8) {
		last.Chunks = append(last.Chunks, fmt.Sprint(" word", u.r.Uint32()))
	}
	turn, err := u.ledger().turn(u.w, u.session, append(steps, last)...)
	if err != nil {
		return err
	}
	u.ledger().known = append(u.ledger().known, strings.Join(last.Chunks, ""))
	for _, c := range turn.Updates.ToolCalls() {
		if c.Status != "completed" {
			err = errors.Join(err, fmt.Errorf("%s is %s: %s", c.Title, c.Status, c.Content.Text()))
		}
	}
	return err
}

func (u *user) step() scripted.Reply {
	switch u.r.IntN(8) {
	case 0:
		return call("write", world.JSON{"path": fmt.Sprint("file-", u.r.Uint64()), "content": "Some text.\n"})
	case 1:
		return call("bash", world.JSON{"command": fmt.Sprint("sleep ", 600+u.r.IntN(600)), "background": true})
	case 2:
		script := u.w.Model.Script(u.effects.command(), u.effects.serverCall())
		return call("task", world.JSON{"description": "A part", "prompt": "Do a part. " + script.Tag})
	case 3:
		return scripted.Reply{Text: "Several at once.", Calls: slices.Concat(
			u.effects.serverCall().Calls, u.effects.command().Calls, u.effects.serverCall().Calls)}
	case 4, 5:
		return u.effects.serverCall()
	default:
		return u.effects.command()
	}
}
