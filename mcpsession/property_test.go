package mcpsession

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// modelServer is a definition, as the model knows it.
type modelServer struct {
	who             string
	share, disabled bool
}

// modelScope is what a Scope should amount to, with no concurrency and no
// connections.
type modelScope struct {
	real            *Scope
	parent          *modelScope
	closed          bool
	attached, added map[string]modelServer
	switches        map[string]bool
}

func (m *modelScope) isClosed() bool { return m != nil && (m.closed || m.parent.isClosed()) }

// resolve returns the owner of a name, or nil, and whether its server is on for m.
func (m *modelScope) resolve(name string) (owner *modelScope, def modelServer, on bool) {
	switched := false
	for at := m; at != nil && !m.isClosed(); at = at.parent {
		if value, set := at.switches[name]; set && !switched {
			on, switched = value, true
		}
		def, found := at.added[name]
		if !found {
			def, found = at.attached[name]
		}
		if found {
			return at, def, on || !switched && !def.disabled
		}
	}
	return nil, modelServer{}, false
}

// simulation drives real scopes and their model with the same random steps.
type simulation struct {
	*world
	random *rand.Rand
	scopes []*modelScope
	living atomic.Int32
}

// RoundTrip is a remote server in memory, which is whoever its host name says.
func (sim *simulation) RoundTrip(r *http.Request) (*http.Response, error) {
	var m message
	if r.Method == http.MethodPost {
		_ = json.NewDecoder(r.Body).Decode(&m)
	}
	w, answer := httptest.NewRecorder(), ordinaryAnswer(m)
	switch {
	case r.Method == http.MethodDelete:
		sim.living.Add(-1)
	case m.Method == "initialize":
		sim.living.Add(1)
		w.Header().Set("Mcp-Session-Id", "1")
	case m.Method == "tools/list":
		time.Sleep(time.Duration(r.URL.Host[1]-'0') * time.Millisecond)
		answer = resultOf(m, `{"tools":[{"name":"`+r.URL.Host+`"}]}`)
	case m.Params.Name == "whoami":
		answer = resultOf(m, textResult(r.URL.Host))
	case m.Params.Name == "hang":
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	respond(w, http.StatusOK, "application/json", answer)
	return w.Result(), nil
}

func modelNames() []string { return []string{"a", "b"} }

func (sim *simulation) define(name string) (modelServer, Definition) {
	m := modelServer{fmt.Sprint(name, sim.random.IntN(3)), sim.random.IntN(2) == 0, sim.random.IntN(5) == 0}
	return m, Definition{Name: name, URL: "http://" + m.who, Share: m.share, Disabled: m.disabled}
}

// step changes the model, and returns the same change to the real scope. Steps on
// different scopes commute, so a round may run them at once.
func (sim *simulation) step(m *modelScope) func() {
	name := modelNames()[sim.random.IntN(2)]
	switch sim.random.IntN(12) {
	case 0, 1, 2:
		var defs []Definition
		m.attached = map[string]modelServer{}
		for _, name := range modelNames() {
			server, def := sim.define(name)
			if sim.random.IntN(3) > 0 {
				m.attached[name], defs = server, append(defs, def)
			}
		}
		return func() { _ = m.real.Attach(defs) }
	case 3:
		server, def := sim.define(name)
		m.added[name] = server
		return func() { _ = m.real.Add(sim.ctx, def) }
	case 4:
		if _, added := m.added[name]; !added {
			delete(m.attached, name)
		}
		delete(m.added, name)
		return func() { _ = m.real.Remove(name) }
	case 5:
		m.switches = map[string]bool{name: sim.random.IntN(2) == 0}
		return func() { m.real.SetEnabled(maps.Clone(m.switches)) }
	case 6:
		m.closed = true
		return m.real.Close
	case 7:
		return func() { _ = m.real.Reconnect(name) }
	case 8:
		return func() {
			ctx, cancel := context.WithTimeout(sim.ctx, 2*time.Millisecond)
			defer cancel()
			_, _ = m.real.CallTool(ctx, name, "hang", nil, Caller{})
		}
	}
	child := &modelScope{parent: m, added: map[string]modelServer{}}
	sim.scopes = append(sim.scopes, child)
	return func() { child.real = sim.NewScope(m.real, ScopeOptions{OnChange: func(Change) { m.real.View() }}) }
}

// race calls a server while the round changes it. The call may fail, but must
// never reach a server other than the one that the caller saw.
func (sim *simulation) race(s *Scope) {
	for _, seen := range s.View().Servers {
		result, err := s.CallTool(sim.ctx, seen.Name, "whoami", nil, Caller{Identity: seen.Identity})
		if err == nil && len(seen.Tools) > 0 && result.Content[0].Text != seen.Tools[0].Name {
			sim.Errorf("a call to %s reached %s", seen.Tools[0].Name, result.Content[0].Text)
		}
	}
}

func (sim *simulation) check() {
	expected := map[string]bool{}
	for i, m := range sim.scopes {
		for _, name := range modelNames() {
			owner, def, on := m.resolve(name)
			got, visible := m.real.View().Server(name)
			result, err := m.real.CallTool(sim.ctx, name, "whoami", nil, Caller{})
			var ok bool
			switch {
			case m.isClosed():
				ok = !visible && errors.Is(err, ErrClosed)
			case owner == nil:
				ok = !visible && errors.Is(err, ErrNoServer)
			case !on:
				ok = got.Status == Disabled && got.Tools == nil && errors.Is(err, ErrNotConnected)
			default:
				if def.share {
					expected[fmt.Sprint(def)] = true
				} else {
					expected[fmt.Sprintf("%p %s", owner, name)] = true
				}
				ok = err == nil && result.Content[0].Text == def.who && strings.Join(toolNames(got), "") == def.who && (got.Owner == OwnerSession) == (owner == m)
			}
			if !ok {
				sim.Fatalf("scope %d sees %+v (%v), want %+v, on: %v", i, got, err, def, on)
			}
		}
	}
	if living := int(sim.living.Load()); living != len(expected) {
		sim.Fatalf("%d connections are open, want %d", living, len(expected))
	}
}

func TestScopesMatchAModelUnderConcurrency(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			bubble(t, func(w *world) {
				sim := &simulation{world: w, random: rand.New(rand.NewPCG(seed, 0))}
				w.web.RegisterProtocol("http", sim)
				w.web.DialContext = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no network") }
				for range 25 {
					sim.round()
					time.Sleep(time.Second)
					synctest.Wait()
					sim.check()
				}
				w.Close()
				if sim.living.Load() != 0 || len(w.servers)+len(w.topScopes) != 0 {
					w.Errorf("left: %d connections, %d servers, %d scopes", sim.living.Load(), len(w.servers), len(w.topScopes))
				}
			})
		})
	}
}

func (sim *simulation) round() {
	var open []*modelScope
	for _, m := range sim.scopes {
		if !m.isClosed() {
			open = append(open, m)
		}
	}
	if len(open) < 2 {
		root := &modelScope{real: sim.NewScope(nil, ScopeOptions{}), added: map[string]modelServer{}}
		sim.scopes, open = append(sim.scopes, root), append(open, root)
	}
	var all sync.WaitGroup
	sim.random.Shuffle(len(open), func(i, j int) { open[i], open[j] = open[j], open[i] })
	for _, m := range open[:min(len(open), 6)] {
		all.Go(func() { sim.race(m.real) })
		all.Go(sim.step(m))
	}
	all.Wait()
}
