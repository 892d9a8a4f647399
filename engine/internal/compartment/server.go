package compartment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/confine"
	"bulkhead/internal/httpclient"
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
	place     *place
	passage   *passage
	explainer explainer
	refusals  *refusals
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
	place := h.newPlace(h.newTemp(), fmt.Sprintf("server %q %q %q", s.Name, s.Spec.Command, s.Spec.Dir))
	if err := place.createFolders(); err != nil {
		return nil, err
	}
	policy := &permission.Policy{
		Mode: permission.Sandbox, Rules: s.Rules, Dir: s.Folders[0], Home: h.paths.Home, Folders: s.Folders,
		Protected: append([]string{h.paths.Data}, settings...), Getenv: h.env.Get,
	}
	c := &server{place: place, refusals: h.refusalsOf(s.Identity)}
	if err := c.open(s, &draft{host: h, tier: tier, policy: policy}, program); err != nil {
		place.close()
		return nil, err
	}
	return c, nil
}

func (c *server) open(s confine.Server, d *draft, program string) error {
	l, err := c.plan(d, program, s.Spec)
	if err != nil {
		return err
	}
	box, err := c.place.open(d.tier, func() []seed { return nil })
	if err != nil {
		return err
	}
	// Nobody is asked: a server starts outside any turn, and may serve several sessions.
	c.passage, err = c.place.openPassage(box, d.tier, d.policy.LocalPorts(listeningPorts), func(_ context.Context, connection permission.Need) error {
		if d.policy.Decide(connection).Effect == rule.Allow {
			return nil
		}
		c.refusals.add(allowing(connection.Action, connection.Resource))
		return errors.New("no rule of this server allows " + connection.String())
	})
	if err != nil {
		return err
	}
	c.explainer = explainer{layout: l, tier: d.tier, dir: s.Spec.Dir, home: d.host.paths.Home}
	spec := s.Spec
	spec.Env = c.passage.environ(slices.Concat(d.host.serverVariables(s.Inherited, c.place.cache.files()), s.Own), d.tier)
	c.spec = box.Confine(spec, sandbox.Limits{Layout: l, Ports: c.passage.ports})
	return nil
}

func (c *server) plan(d *draft, program string, spec proc.Spec) (layout.Layout, error) {
	d.addTemp(c.place.temp)
	home := d.host.home()
	if home != "" && home != "/" {
		d.set(home, layout.Blank)
	}
	d.addFolders(true)
	d.guardHome()
	d.hideSecrets()
	for _, folder := range d.policy.Folders {
		for name := range strings.FieldsSeq(serverFiles) {
			d.add(layout.Entry{Path: fspath.ResolveOrClean(filepath.Join(folder, name)), Access: layout.Hidden, Optional: true})
		}
	}
	d.set(c.place.cache.files(), layout.Write)
	path, _ := proc.Getenv(spec.Env, "PATH")
	d.reveal(append(d.host.toolchain(program, path, spec), d.repositories...)...)
	d.revealPrograms(path)
	l, err := d.finish(new(searcher), nil)
	if err != nil {
		return nil, err
	}
	return d.tier.Fit(l)
}

// toolchain returns what a server needs in order to start, wherever it was installed: its program, the scripts that this is
// given, and the installations that PATH leads to.
func (h *Host) toolchain(program, path string, spec proc.Spec) []string {
	inHome := func(names string) (paths []string) {
		for name := range strings.FieldsSeq(names) {
			paths = append(paths, filepath.Join(h.paths.Home, name))
		}
		return paths
	}
	needed := inHome(".rustup .volta .local/lib .local/share/uv/python .local/share/uv/tools .local/share/pipx .local/pipx .local/share/mise .tool-versions")
	for _, entry := range httpclient.Variables(spec.Env) { // certificate authorities
		if _, value, _ := strings.Cut(entry, "="); filepath.IsAbs(value) {
			needed = append(needed, value)
		}
	}
	needed = append(needed, program, h.packageOf(fspath.ResolveOrClean(program)))
	for _, dir := range append(filepath.SplitList(path), filepath.Dir(program), filepath.Dir(fspath.ResolveOrClean(program))) {
		installation := filepath.Dir(fspath.ResolveOrClean(dir))
		if filepath.IsAbs(dir) && isInstallation(installation) && !slices.Contains(inHome(".local"), installation) {
			needed = append(needed, installation)
		}
	}
	for _, argument := range spec.Command[1:] {
		if slices.Contains(strings.Fields(".js .mjs .cjs .ts .py .rb .sh .jar"), filepath.Ext(argument)) {
			needed = append(needed, h.packageOf(fspath.ResolveOrClean(fspath.Absolute(spec.Dir, "", argument))))
		}
	}
	return needed
}

// isInstallation tells the folder of a runtime, a virtual environment or a version manager from one that merely has a bin.
func isInstallation(dir string) bool {
	return exists(filepath.Join(dir, "shims")) || exists(filepath.Join(dir, "bin")) && exists(filepath.Join(dir, "lib")) && !exists(filepath.Join(dir, ".git"))
}

// packageOf returns the folder that a script loads its modules from, or else the script itself.
func (h *Host) packageOf(script string) string {
	if before, _, found := strings.Cut(script, "/node_modules/"); found {
		return filepath.Join(before, "node_modules")
	}
	for dir := filepath.Dir(script); !layout.Inside(dir, h.home()) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "package.json")) || exists(filepath.Join(dir, "pyproject.toml")) {
			return dir
		}
	}
	return script
}

// serverVariables keeps of the inherited environment only what any program needs, since the rest may hold the tokens of other
// servers. Version managers are told where they are, as home is no longer the user's.
func (h *Host) serverVariables(inherited []string, home string) []string {
	env := httpclient.Variables(inherited)
	for name := range strings.FieldsSeq("PATH LANG LC_ALL LC_CTYPE TZ TERM USER LOGNAME SHELL PWD JAVA_HOME GOROOT " +
		"REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT UV_NATIVE_TLS PYENV_VERSION") {
		if value, ok := proc.Getenv(inherited, name); ok {
			env = append(env, name+"="+value)
		}
	}
	for pair := range strings.FieldsSeq("RUSTUP_HOME=.rustup PYENV_ROOT=.pyenv VOLTA_HOME=.volta ASDF_DATA_DIR=.asdf MISE_DATA_DIR=.local/share/mise") {
		name, usual, _ := strings.Cut(pair, "=")
		value, ok := proc.Getenv(inherited, name)
		if !ok {
			value = filepath.Join(h.paths.Home, usual)
		}
		if _, err := os.Stat(value); err == nil {
			env = append(env, name+"="+value)
		}
	}
	return append(env, "HOME="+home)
}

func (c *server) Spec() proc.Spec { return c.spec }

func (c *server) Observe(text string) { c.refusals.add(c.explainer.explain(text)...) }

func (c *server) Close() {
	c.passage.close()
	c.place.close()
}
