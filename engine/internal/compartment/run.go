package compartment

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"bulkhead/engine/internal/compartment/gateway"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/proc"
	"bulkhead/internal/proc/sandbox"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfmt"
)

// Run is a confined command, from its start until Close.
type Run struct {
	Process *proc.Process
	Wall    permission.Wall

	compartment *Compartment
	box         sandbox.Sandbox
	passage     *passage
	explainer   explainer
	watch       *watch
	decide      gateway.Judge

	mu       sync.Mutex              // guards all below
	verdicts map[string]func() error // by address; one answer holds for all of the command's connections to it
	// refused and changed are what the model has yet to be told.
	refused, changed []string
}

// Start starts a command as the plan says. decide judges the connections that the plan has not opened. The caller must close
// the Run once the command has ended.
func (p *Plan) Start(spec proc.Spec, decide gateway.Judge) (*Run, error) {
	p, err := p.withOpenedFiles()
	if err != nil {
		return nil, err
	}
	c := p.compartment
	place := c.place()
	box, err := place.open(p.tier, p.readableSeeds)
	if err != nil {
		return nil, err
	}
	r := &Run{
		Wall: p.Wall, compartment: c, box: box, decide: decide, verdicts: map[string]func() error{},
		explainer: explainer{layout: p.enforced, tier: p.tier, dir: spec.Dir, home: c.host.paths.Home},
		watch:     newWatch(p.guarded, p.intended, p.enforced),
	}
	local := p.policy.LocalPorts(listeningPorts)
	for _, n := range p.opened {
		host, port, _ := net.SplitHostPort(n.Resource)
		if n.Class == permission.Connect {
			r.verdicts[n.Resource] = func() error { return nil }
		}
		if number, _ := strconv.Atoi(port); n.Class == permission.Connect && host == permission.Localhost {
			local = append(local, number)
		}
	}
	// A port that is forwarded from this compartment is its own, and a relay would lead in a circle.
	local = slices.DeleteFunc(local, c.ports.isForwarded)
	r.passage, err = place.openPassage(box, p.tier, local, r.judge)
	if err != nil {
		return nil, err
	}
	spec.Env = r.passage.environ(spec.Env, p.tier)
	// Without this, pnpm 10 puts its store in the project. Only pnpm gets it, because npm warns of a setting that it does not know.
	if strings.Contains(strings.Join(spec.Command, " "), "pnpm") {
		spec.Env = append(spec.Env, "npm_config_store_dir="+filepath.Join(place.cache.files(), "pnpm"))
	}
	limits := sandbox.Limits{Layout: p.enforced, Ports: r.passage.ports, Apart: p.Wall.Confinement == permission.Reading}
	r.Process, err = c.host.keeper.Start(box.Confine(spec, limits))
	if err != nil {
		r.passage.close()
		return nil, err
	}
	c.ports.started(r)
	return r, nil
}

// withOpenedFiles creates the paths that were opened for editing and are missing, since only what exists can be opened.
func (p *Plan) withOpenedFiles() (*Plan, error) {
	missing := slices.DeleteFunc(slices.Clone(p.opened), func(n permission.Need) bool { return n.Class != permission.Edit || exists(n.Resource) })
	if len(missing) == 0 {
		return p, nil
	}
	for _, n := range missing {
		if err := create(n); err != nil {
			return nil, fmt.Errorf("%s could not be opened, so nothing was run: %w", n.Resource, err)
		}
	}
	return p.Open(p.opened)
}

func create(n permission.Need) error {
	if fspath.ResolveOrClean(n.Resource) != n.Resource {
		return errors.New("a link has appeared on its way")
	}
	if n.IsFolder() {
		return os.MkdirAll(n.Resource, 0o777)
	}
	if err := os.MkdirAll(filepath.Dir(n.Resource), 0o777); err != nil {
		return err
	}
	return os.WriteFile(n.Resource, nil, 0o666)
}

// readableSeeds leaves out the user's caches in which a rule hides something, since an overlay would show it.
func (p *Plan) readableSeeds() []seed {
	return slices.DeleteFunc(p.compartment.host.seeds(), func(s seed) bool {
		return concealed(p.intended.At(s.source)) || slices.ContainsFunc(p.intended.Below(s.source), func(e layout.Entry) bool { return e.Access < layout.Read })
	})
}

func (r *Run) judge(ctx context.Context, connection permission.Need) error {
	r.mu.Lock()
	verdict := r.verdicts[connection.Resource]
	if verdict == nil {
		verdict = sync.OnceValue(func() error { return r.judgeFirst(ctx, connection) })
		r.verdicts[connection.Resource] = verdict
	}
	r.mu.Unlock()
	return verdict()
}

func (r *Run) judgeFirst(ctx context.Context, connection permission.Need) error {
	err := r.decide(ctx, connection)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = errors.New("the command ended before the user answered")
	}
	r.compartment.refusals.add(allowing(connection.Action, connection.Resource))
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.refused) < maxRefusals {
		r.refused = append(r.refused, fmt.Sprintf("The sandbox refused the connection to %s: %v.", connection.Resource, err))
	}
	return fmt.Errorf("no connection to %s: %w", connection.Resource, err)
}

// BecomeJob notes that the command goes on after its call, so that the ports it listens on are forwarded.
func (r *Run) BecomeJob() { r.compartment.ports.promote(r) }

// Report returns what the model should know of the wall, given the command's latest output. It says each thing once.
func (r *Run) Report(output string) []string {
	r.checkGuarded()
	stopped := r.explainer.explain(output)
	stopped = slices.DeleteFunc(stopped, r.compartment.ports.isOwnAddress)
	r.compartment.refusals.add(stopped...)
	r.mu.Lock()
	notes := slices.Concat(r.refused, r.changed)
	r.refused, r.changed = nil, nil
	r.mu.Unlock()
	if len(stopped) == 0 {
		return notes
	}
	return append(notes, advice(stopped, r.Wall.Confinement))
}

// advice tells the model what was stopped, and what it can do about that.
func advice(stopped []rule.Rule, confinement permission.Confinement) string {
	var wanted []string
	edits, creates := false, false
	for _, one := range stopped {
		wanted = append(wanted, strconv.Quote(one.Action+" "+one.Resource))
		if one.Action == "edit" {
			edits = true
			creates = creates || !exists(one.Resource)
		}
	}
	list := strings.Join(wanted, ", ")
	if edits && confinement == permission.Reading {
		return "The sandbox is read-only here, and stopped: " + list + ". Only $TMPDIR can be written."
	}
	text := "The sandbox stopped: " + list + ". If the task needs that, run the command again with it in allow, and the user is asked."
	if creates {
		text += " End a new folder's path with /. Temporary files belong in $TMPDIR."
	}
	return text
}

// checkGuarded warns the user of changes that the wall could not prevent, and keeps them for the model.
func (r *Run) checkGuarded() {
	changes := r.watch.changes()
	if len(changes) == 0 {
		return
	}
	r.compartment.options.Warn("While a command ran in the sandbox, guarded files changed. Look at them, since programs outside may act on them:\n" +
		textfmt.List(changes, textfmt.Literal))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changed = append(r.changed, "Guarded files changed, and the user has been warned: "+strings.Join(changes, " "))
}

// Close ends the command's connections and withdraws its questions. Report still works afterwards.
func (r *Run) Close() {
	r.passage.close()
	r.compartment.ports.ended(r)
	r.checkGuarded()
}
