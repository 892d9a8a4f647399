package engine

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"bulkhead/engine/internal/record"
	"bulkhead/fixtures/identity"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/proc/proctest"
	"bulkhead/mcpsession"
)

// thread is the simple model of one session: whether it is open or deleted, and which identity each name stands for.
type thread struct {
	open, deleted bool
	servers       map[string]string
}

// operation is something done to a session, and what the model makes of it.
type operation struct {
	name  string
	do    func() error
	model func(thread) thread
}

// Each round does two random things to each of several sessions, all at once. Afterwards every session must be as one of
// the two orders would leave it, and the living servers must be those of the open sessions and no others.
func TestServersAndToolsFollowTheModel(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			l, r := newLab(t), rand.New(rand.NewPCG(seed, 2))
			threads := map[string]thread{}
			for round := range 15 {
				for len(threads) < 3 {
					threads[l.session().ID()] = thread{open: true}
				}
				ids := slices.SortedFunc(maps.Keys(threads), func(a, b string) int { return created(l, a) - created(l, b) })
				pairs := map[string][2]operation{}
				for _, id := range ids {
					pairs[id] = [2]operation{randomOperation(l, r, id), randomOperation(l, r, id)}
				}
				var wg sync.WaitGroup
				for _, pair := range pairs {
					for _, op := range pair {
						wg.Go(func() {
							if err := op.do(); err != nil && !errors.Is(err, ErrClosed) && !errors.Is(err, ErrNoSession) && !errors.Is(err, ErrBusy) {
								t.Errorf("%s: %v", op.name, err)
							}
						})
					}
				}
				wg.Wait()
				var wantLiving []string
				for id, pair := range pairs {
					got := observe(l, id)
					a, b := pair[1].model(pair[0].model(threads[id])), pair[0].model(pair[1].model(threads[id]))
					if fmt.Sprint(got) != fmt.Sprint(a) && fmt.Sprint(got) != fmt.Sprint(b) {
						t.Fatalf("round %d: %s and %s left %v, want %v or %v", round, pair[0].name, pair[1].name, got, a, b)
					}
					threads[id] = got
					if got.deleted {
						delete(threads, id)
					}
					wantLiving = slices.AppendSeq(wantLiving, maps.Values(got.servers))
				}
				checkLiving(l, threads, wantLiving)
			}
		})
	}
}

func created(l *lab, id string) int {
	row, err := record.Find(l.store, id)
	l.must(err)
	return int(row.Key)
}

func randomOperation(l *lab, r *rand.Rand, id string) operation {
	same := func(th thread) thread { return th }
	withSession := func(f func(*Session) error) func() error {
		return func() error {
			s, err := l.Session(l.ctx, id)
			if err != nil {
				return err
			}
			return f(s)
		}
	}
	switch r.IntN(12) {
	case 0:
		return operation{"delete", func() error { return l.Delete(l.ctx, id) }, func(thread) thread { return thread{deleted: true} }}
	case 1, 2:
		return operation{"close", withSession((*Session).Close), func(th thread) thread { return thread{deleted: th.deleted} }}
	case 3, 4:
		return operation{"cancel", withSession(func(s *Session) error { s.Cancel(); return nil }), same}
	case 5, 6, 7:
		step := []scripted.Reply{scripted.Call("ctx_whoami", ""), scripted.Call("ctx_hang", ""), scripted.Hang("")}[r.IntN(3)]
		return operation{"prompt", withSession(func(s *Session) error {
			_, err := s.Prompt(l.ctx, Text(l.model.Script(step).Tag))
			return err
		}), same}
	}
	servers := map[string]string{}
	var list []mcpsession.Definition
	for _, name := range []string{"ctx", "docs"} {
		if version := r.IntN(3); version > 0 {
			servers[name] = fmt.Sprint(id, name, version)
			list = append(list, l.server(name, servers[name]))
		}
	}
	attach := func() error {
		_, err := l.Open(l.ctx, id, Attachment{Servers: list})
		return err
	}
	return operation{fmt.Sprint("attach ", servers), attach, func(th thread) thread {
		if th.deleted {
			return th
		}
		return thread{open: true, servers: servers}
	}}
}

// observe reads a session's state off its tools: each server lists one that is named after its identity.
func observe(l *lab, id string) thread {
	s, err := l.Session(l.ctx, id)
	if err != nil {
		return thread{deleted: errors.Is(err, ErrNoSession)}
	}
	got := thread{open: true, servers: map[string]string{}}
	for _, tool := range s.Tools(l.ctx) {
		if who, ok := strings.CutPrefix(tool.ServerTool, "only_"); ok && tool.Available {
			got.servers[tool.Server] += who
		}
	}
	return got
}

// checkLiving waits for every process that is no open session's server to end, and checks that the rest are the wanted.
func checkLiving(l *lab, threads map[string]thread, want []string) {
	owned := map[int]bool{}
	for id := range threads {
		if s, err := l.Session(l.ctx, id); err == nil {
			for _, server := range s.Servers() {
				owned[server.PID] = true
			}
		}
	}
	var living []string
	for _, e := range identity.ReadJournal(l.journal, "", "start") {
		if !owned[e.PID] {
			proctest.WaitGone(l.t, e.PID)
		} else if proctest.Alive(e.PID) {
			living = append(living, e.Identity)
		}
	}
	slices.Sort(living)
	slices.Sort(want)
	if !slices.Equal(living, want) {
		l.t.Fatalf("the living servers are %v, want %v", living, want)
	}
}
