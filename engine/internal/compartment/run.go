package compartment

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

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

	plan        *Plan
	compartment *Compartment
	box         sandbox.Sandbox
	passage     *passage
	explainer   explainer
	watch       *watch
	gatekeeper  Gatekeeper
	// created are the paths that were made so that they could be opened, and inner the repositories that were there before.
	created, inner []string

	mu      sync.Mutex              // guards all below
	answers map[string]func() error // by address; one answer holds for all of the command's connections to it
	// refused and changed are what the model has yet to be told.
	refused, changed []string
}

// Start starts a command as the plan says. The caller must close the Run once the command has ended.
func (p *Plan) Start(spec proc.Spec, gatekeeper Gatekeeper) (*Run, error) {
	p, created, err := p.withOpenedFiles()
	if err != nil {
		return nil, err
	}
	c := p.compartment
	r := &Run{
		Wall: p.Wall, plan: p, compartment: c, gatekeeper: gatekeeper, created: created, inner: p.innerRepositories(),
		explainer: explainer{layout: p.enforced, tier: p.tier, dir: spec.Dir, home: c.host.home(), command: strings.Join(spec.Command, " ")},
		watch:     newWatch(p.draft, &c.search, p.intended, p.enforced),
		answers:   map[string]func() error{},
	}
	if err := r.start(spec); err != nil {
		r.removeUnused()
		return nil, err
	}
	return r, nil
}

func (r *Run) start(spec proc.Spec) (err error) {
	p, c := r.plan, r.compartment
	enclosure := c.enclosure()
	r.box, err = enclosure.open(p.tier, p.readableSeeds)
	if err != nil {
		return err
	}
	r.passage, err = enclosure.openPassage(r.box, p.tier, r.localPorts(), r.judge)
	if err != nil {
		return err
	}
	spec.Env = r.passage.environ(spec.Env, p.tier)
	// Without this, pnpm 10 puts its store in the project. Only pnpm gets it, because npm warns of a setting that it does not know.
	if strings.Contains(r.explainer.command, "pnpm") {
		spec.Env = append(spec.Env, "npm_config_store_dir="+filepath.Join(enclosure.cache.files(), "pnpm"))
	}
	named := slices.Concat([]string{spec.Dir, c.host.paths.Home}, p.policy.Folders, programFolders(c.host.env.Get("PATH")))
	limits := sandbox.Limits{
		Layout: p.enforced, Links: links(p.enforced, named), Ports: r.passage.ports,
		// Not every command is kept apart, since lsof and fuser must look into other processes.
		Apart: p.Wall.Confinement == permission.Reading || c.privileged.Load() > 0,
	}
	r.Process, err = c.host.keeper.Start(r.box.Confine(spec, limits))
	if err != nil {
		r.passage.close()
		if dir := fspath.ResolveOrClean(spec.Dir); concealed(p.enforced.At(dir)) {
			return fmt.Errorf("the sandbox hides the workdir %s. Use another, or put %q in allow", spec.Dir, "read "+dir)
		}
		return err
	}
	if p.Wall.Confinement == permission.Writing {
		c.written.Store(true)
	}
	if len(p.opened) > 0 {
		c.privileged.Add(1)
	}
	c.ports.started(r)
	return nil
}

func (p *Plan) innerRepositories() (roots []string) {
	if p.Wall.Confinement != permission.Writing {
		return nil
	}
	for _, folder := range p.policy.Folders {
		roots = append(roots, innerRepositories(fspath.ResolveOrClean(folder))...)
	}
	return roots
}

// readableSeeds leaves out the user's caches in which a rule hides something, since an overlay would show it.
func (p *Plan) readableSeeds() []seed {
	return slices.DeleteFunc(p.compartment.host.seeds(), func(s seed) bool {
		return concealed(p.intended.At(s.source)) || slices.ContainsFunc(p.intended.Below(s.source), func(e layout.Entry) bool { return e.Access < layout.Read })
	})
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
		return "The sandbox is read-only here, and stopped: " + list + ". Only $TMPDIR can be written. " +
			"If the command plainly only reads, run it again with unconfined: true, and the user is asked."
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
	c := r.compartment
	c.ports.ended(r)
	if len(r.plan.opened) > 0 {
		c.privileged.Add(-1)
	}
	r.removeUnused()
	r.checkGuarded()
	made := slices.DeleteFunc(r.plan.innerRepositories(), func(root string) bool { return slices.Contains(r.inner, root) })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.made = append(c.made, made...)
}
