package compartment

import (
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/proc/sandbox"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/rule"
)

// Options describe a session's compartment.
type Options struct {
	// Project names the project, whose sessions share a cache.
	Project string
	// Tell and Warn give the user a notice.
	Tell, Warn func(text string)
}

// Compartment is where the commands of a session and its subagents run. It is safe for concurrent use.
type Compartment struct {
	host      *Host
	options   Options
	temp      string
	enclosure func() *enclosure
	search    searcher
	refusals  refusals
	ports     forwarder
	// used says that a command has been planned, and written that one has started which could write in the folders.
	used, written atomic.Bool
	// privileged counts the running commands for which the user has opened something.
	privileged atomic.Int32

	mu   sync.Mutex // guards made
	made []string   // the repositories that its commands have made
}

// New returns a compartment, which must be closed. It touches nothing until a command is planned.
func (h *Host) New(o Options) *Compartment {
	c := &Compartment{host: h, options: o, temp: h.newTemp()}
	c.enclosure = sync.OnceValue(func() *enclosure { return h.newEnclosure(c.temp, projectOwner(o.Project)) })
	c.ports.tell = o.Tell
	c.refusals.file = func() string { return h.refusalsFile(o.Project) }
	return c
}

func projectOwner(project string) string { return "project " + project }

// Readable returns the folders that hold the commands' temporary files and dependencies, which the file tools may read too.
func (c *Compartment) Readable() []string {
	if !c.used.Load() {
		return nil
	}
	e := c.enclosure()
	folders := []string{e.temp, e.cache.files()}
	for _, o := range e.mounted() {
		folders = append(folders, o.Upper, o.Lower)
	}
	return folders
}

// Outside returns where a file really is that the commands see at path. The two differ in a cache that is an overlay.
func (c *Compartment) Outside(path string) string {
	if !c.used.Load() {
		return path
	}
	for _, o := range c.enclosure().mounted() {
		rest, inside := fspath.Below(o.Path, path)
		switch {
		case !inside || rest == "" || exists(path):
		case exists(filepath.Join(o.Upper, rest)):
			return filepath.Join(o.Upper, rest)
		default:
			return filepath.Join(o.Lower, rest)
		}
	}
	return path
}

// HasWritten reports whether a command has run that could write in the session's folders.
func (c *Compartment) HasWritten() bool { return c.written.Load() }

// Close ends every process in the compartment, and waits for them. Close each Run first.
func (c *Compartment) Close() {
	if c.used.Load() {
		c.enclosure().close()
	}
}

// Status is what the user can see of a compartment.
type Status struct {
	Tier sandbox.Tier
	// Unavailable says why there is no tier.
	Unavailable error
	// Refused has the rule that would allow each thing that was refused lately, the latest last.
	Refused  []rule.Rule
	Forwards []Forward
}

// Status tries the tiers, if that has not been done yet.
func (c *Compartment) Status() Status {
	tier, err := c.host.Tier()
	return Status{Tier: tier, Unavailable: err, Refused: c.refusals.list(), Forwards: c.ports.list()}
}

// Plan is how one command will be confined.
type Plan struct {
	// Wall is what the policy may rely on.
	Wall permission.Wall

	compartment *Compartment
	tier        sandbox.Tier
	policy      *permission.Policy
	opened      []permission.Need
	draft       *draft
	// intended is what the rules ask for, and enforced the part of it that the tier holds.
	intended, enforced layout.Layout
}

// Plan compiles a policy for one command. The error says why the command cannot be confined.
func (c *Compartment) Plan(policy *permission.Policy, confinement permission.Confinement) (*Plan, error) {
	return c.plan(policy, confinement, nil)
}

// Open returns the plan in which the command also gets those paths and connections.
func (p *Plan) Open(opened []permission.Need) (*Plan, error) {
	return p.compartment.plan(p.policy, p.Wall.Confinement, opened)
}

func (c *Compartment) plan(policy *permission.Policy, confinement permission.Confinement, opened []permission.Need) (*Plan, error) {
	tier, err := c.host.Tier()
	if err != nil {
		return nil, err
	}
	c.used.Store(true)
	enclosure := c.enclosure()
	if err := enclosure.createFolders(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	d := &draft{host: c.host, tier: tier, policy: policy, readOnly: confinement != permission.Writing, made: slices.Clone(c.made)}
	c.mu.Unlock()
	d.addTemp(enclosure.temp)
	d.addFolders()
	d.guardHome()
	d.hideSecrets()
	d.set(enclosure.cache.files(), layout.Write)
	readable := slices.DeleteFunc(slices.Clone(policy.Readable), c.host.isPrivate) // those have their entries
	d.reveal(slices.Concat([]string{c.host.home()}, d.repositories, d.mainCheckouts, readable)...)
	d.reveal(programFolders(c.host.env.Get("PATH"))...)
	p := &Plan{
		Wall:        permission.Wall{Confinement: confinement, Guards: tier.RestrictsInside()},
		compartment: c, tier: tier, policy: policy, opened: opened, draft: d,
	}
	p.intended, err = d.finish(&c.search, ofPaths(opened))
	if err != nil {
		return nil, err
	}
	p.enforced, err = tier.Fit(p.intended)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Permits reports whether the command can already read or edit the path of n, so that there is nothing to open.
func (p *Plan) Permits(n permission.Need) bool {
	e := p.intended.At(n.Resource)
	return n.Class != permission.Connect && e.Access >= accessFor(n.Class) && (e.Source == "" || !exists(n.Resource))
}

func ofPaths(needs []permission.Need) (paths []permission.Need) {
	for _, n := range needs {
		if n.Class != permission.Connect {
			paths = append(paths, n)
		}
	}
	return paths
}
