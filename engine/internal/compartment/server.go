package compartment

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/confine"
	"bulkhead/internal/proc"
	"bulkhead/internal/proc/sandbox"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/rule"
)

// serverFiles are the files in a project that list MCP servers, and so may hold their variables.
const serverFiles = ".mcp.json .bulkhead .vscode/mcp.json .cursor/mcp.json .zed/settings.json .gemini/settings.json .codex/config.toml"

// server is the compartment of one start of an MCP server.
type server struct {
	spec      proc.Spec
	enclosure *enclosure
	passage   *passage
	explainer explainer
	log       *serverLog
	watch     *watch
}

// ConfineServer opens a server's compartment. settings are the user's own files.
func (h *Host) ConfineServer(s confine.Server, settings []string) (confine.Compartment, error) {
	tier, err := h.Tier()
	if err != nil {
		return nil, err
	}
	program, err := proc.LookPath(s.Spec.Command[0], s.Spec.Dir, s.Spec.Env)
	if err != nil {
		return nil, err
	}
	// The private home outlasts a change of the server's rules or variables, so that it need not download itself again.
	enclosure := h.newEnclosure(h.newTemp(), fmt.Sprintf("server %q %q %q", s.Name, s.Spec.Command, s.Spec.Dir))
	if err := enclosure.createFolders(); err != nil {
		return nil, err
	}
	policy := &permission.Policy{
		Mode: permission.Sandbox, Rules: s.Rules, Dir: s.Folders[0], Home: h.paths.Home, Folders: s.Folders,
		Protected: append([]string{h.paths.Data}, settings...), Getenv: h.env.Get,
	}
	c := &server{enclosure: enclosure, log: h.logOf(s.Identity)}
	if err := c.open(s, &draft{host: h, tier: tier, policy: policy}, program); err != nil {
		enclosure.close()
		return nil, err
	}
	return c, nil
}

func (c *server) open(s confine.Server, d *draft, program string) error {
	l, err := c.plan(d, program, s.Spec)
	if err != nil {
		return err
	}
	box, err := c.enclosure.open(d.tier, func() []seed { return nil })
	if err != nil {
		return err
	}
	// Nobody is asked: a server starts outside any turn, and may serve several sessions.
	allowed := func(connection permission.Need) bool { return d.policy.Decide(connection).Effect == rule.Allow }
	local := slices.DeleteFunc(d.policy.LocalPorts(nil, listeningPorts), func(port int) bool { return !allowed(permission.Connection(permission.Localhost, port)) })
	c.passage, err = c.enclosure.openPassage(box, d.tier, local, func(_ context.Context, connection permission.Need) error {
		if allowed(connection) {
			return nil
		}
		c.log.refusals.add(allowing(connection.Action, connection.Resource))
		return errors.New("no rule of this server allows " + connection.String())
	})
	if err != nil {
		return err
	}
	c.explainer = explainer{layout: l, tier: d.tier, dir: s.Spec.Dir, home: d.host.home()}
	spec := s.Spec
	spec.Env = c.passage.environ(slices.Concat(d.host.serverVariables(s.Inherited, c.enclosure.cache.files()), s.Own), d.tier)
	path, _ := proc.Getenv(spec.Env, "PATH")
	named := slices.Concat([]string{spec.Dir, program}, s.Folders, programFolders(path))
	c.spec = box.Confine(spec, sandbox.Limits{Layout: l, Links: links(l, named), Ports: c.passage.ports})
	c.log.started(c.watch)
	return nil
}

func (c *server) plan(d *draft, program string, spec proc.Spec) (layout.Layout, error) {
	d.addTemp(c.enclosure.temp)
	home := d.host.home()
	if home != "" && home != "/" {
		d.set(home, layout.Blank)
	}
	d.addFolders()
	d.guardHome()
	d.hideSecrets()
	for _, folder := range d.policy.Folders {
		for name := range strings.FieldsSeq(serverFiles) {
			d.add(layout.Entry{Path: fspath.ResolveOrClean(filepath.Join(folder, name)), Access: layout.Hidden, Optional: true})
		}
	}
	d.set(c.enclosure.cache.files(), layout.Write)
	path, _ := proc.Getenv(spec.Env, "PATH")
	d.reveal(append(d.host.toolchain(program, path, spec), d.repositories...)...)
	d.reveal(programFolders(path)...)
	search := new(searcher)
	intended, err := d.finish(search, nil)
	if err != nil {
		return nil, err
	}
	enforced, err := d.tier.Fit(intended)
	if err != nil {
		return nil, err
	}
	for _, e := range intended {
		if e.Access == layout.Hidden && !concealed(enforced.At(e.Path)) {
			c.log.warn(fmt.Sprintf("the %s tier cannot hide %s from it, which may hold other servers' variables.", d.tier.Kind, e.Path))
		}
	}
	c.watch = newWatch(d, search, intended, enforced)
	return enforced, nil
}

func (c *server) Spec() proc.Spec { return c.spec }

func (c *server) Observe(text string) { c.log.refusals.add(c.explainer.explain(text)...) }

func (c *server) Close() {
	c.passage.close()
	c.enclosure.close()
	c.log.ended(c.watch)
}
