package compartment

import (
	"slices"
	"sync"

	"bulkhead/engine/internal/permission"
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
	host     *Host
	options  Options
	temp     string
	place    func() *place
	search   searcher
	refusals refusals
	ports    forwarder
}

// New returns a compartment, which must be closed. It touches nothing until a command is planned.
func (h *Host) New(o Options) *Compartment {
	c := &Compartment{host: h, options: o, temp: h.newTemp()}
	c.place = sync.OnceValue(func() *place { return h.newPlace(c.temp, projectOwner(o.Project)) })
	c.ports.tell = o.Tell
	c.refusals.file = func() string { return h.refusalsFile(o.Project) }
	return c
}

func projectOwner(project string) string { return "project " + project }

// Temp returns the commands' temporary folder, which may not exist yet.
func (c *Compartment) Temp() string { return c.temp }

// Close ends every process in the compartment, and waits for them. Close each Run first.
func (c *Compartment) Close() { c.place().close() }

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
	// intended is what the rules ask for, and enforced the part of it that the tier holds.
	intended, enforced layout.Layout
	guarded            []string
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
	place := c.place()
	if err := place.createFolders(); err != nil {
		return nil, err
	}
	d := &draft{host: c.host, tier: tier, policy: policy}
	d.addTemp(place.temp)
	d.addFolders(confinement == permission.Writing)
	d.guardHome()
	d.hideSecrets()
	d.set(place.cache.files(), layout.Write)
	d.reveal(slices.Concat([]string{c.host.home()}, d.repositories, d.mainCheckouts, policy.Readable)...)
	d.revealPrograms(c.host.env.Get("PATH"))
	p := &Plan{
		Wall:        permission.Wall{Confinement: confinement, Guards: tier.RestrictsInside()},
		compartment: c, tier: tier, policy: policy, opened: opened,
	}
	p.intended, err = d.finish(&c.search, ofPaths(opened))
	if err != nil {
		return nil, err
	}
	p.guarded = d.guarded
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
