package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bulkhead/internal/config/jsonc"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfile"
	"bulkhead/mcpsession"
)

// maxProblems is how many of one file's problems are listed.
const maxProblems = 20

// merger lays settings files over each other.
type merger struct {
	loader *Loader
	dir    string

	settings Settings
	servers  map[string]mcpsession.Definition
	waiting  []trustRequest
	inputs   []input
}

// input is a file that settings were made from, found or not. Files are compared by content, because an edit can keep
// both the size and the time of a file, and reading these few costs little more than asking for their times.
type input struct {
	path   string
	limit  int
	digest [sha256.Size]byte
}

func readInput(path string, limit int) (input, string, error) {
	text, err := textfile.Read(path, limit)
	content := "text " + text
	if err != nil {
		content = "error " + err.Error()
	}
	return input{path, limit, sha256.Sum256([]byte(content))}, text, err
}

func (m *merger) read(path string, limit int) (string, error) {
	in, text, err := readInput(path, limit)
	if !slices.Contains(m.inputs, in) {
		m.inputs = append(m.inputs, in)
	}
	return text, err
}

func (m *merger) add(s source) {
	m.settings.Files = append(m.settings.Files, s.path)
	text, err := m.read(s.path, maxFileSize)
	root, problem := s.parse(text, err)
	if problem != nil {
		problem.Message += "; the file is ignored"
		if !s.serversOnly {
			m.settings.RulesLost = true
			problem.Message += ", and " + askingAdvice
		}
		if mayConfine(text) {
			m.settings.mustConfine = overlay(m.settings.mustConfine, map[string]bool{"*": true})
			problem.Message += ". It may confine servers, so all are confined"
		}
		m.report([]Problem{*problem})
	}
	if root == nil {
		return
	}
	if s.project != "" {
		trusted := m.admit(s, root)
		if !trusted {
			return
		}
	}
	d, problems := s.bind(root, m.expander(s))
	m.report(problems)
	m.apply(s, d)
}

func (m *merger) expander(s source) *expander {
	return &expander{
		env: m.loader.env, home: m.loader.paths.Home, read: m.read,
		folder: filepath.Dir(s.path), workspace: cmp.Or(s.project, m.dir, "."),
	}
}

// admit reports whether a project's file is trusted. Of one that is not, it applies what can only tighten.
func (m *merger) admit(s source, root *jsonc.Value) bool {
	request := newTrustRequest(s, root)
	text, err := m.read(string(m.loader.trusted), maxTableSize)
	trusted, err := m.loader.trusted.parse(text, err)
	if err != nil {
		m.report([]Problem{{File: s.path, Message: "cannot tell whether it is trusted: " + err.Error()}})
	}
	_, shared := trusted[request.digest]
	_, own := trusted[request.ownDigest]
	if shared || own {
		return true
	}
	d, problems := s.bind(root, nil)
	m.report(problems)
	m.apply(s, restrictions(d))
	for name, entry := range d.MCP.Sandbox {
		if !entry.off {
			m.settings.mustConfine = overlay(m.settings.mustConfine, map[string]bool{name: true})
		}
	}
	request.asks = describe(d, root)
	if len(request.asks) > 0 {
		m.waiting = append(m.waiting, request)
	}
	return false
}

// restrictions returns the part of d that cannot loosen anything. An "ask" is not in it, since the last match wins and
// it could follow a "deny".
func restrictions(d *document) *document {
	r := &document{Permissions: d.Permissions}
	r.Permissions.rules = slices.DeleteFunc(slices.Clone(d.Permissions.rules), func(r rule.Rule) bool { return r.Effect != rule.Deny })
	r.Tools.on = maps.Clone(d.Tools.on)
	maps.DeleteFunc(r.Tools.on, func(_ string, on bool) bool { return on })
	r.MCP.Servers = maps.Clone(d.MCP.Servers)
	maps.DeleteFunc(r.MCP.Servers, func(_ string, e serverEntry) bool { return e.broken || !e.onlySwitches() || !e.off() })
	return r
}

func (m *merger) apply(from source, d *document) {
	s := &m.settings
	s.Model = cmp.Or(strings.TrimSpace(d.Model), s.Model)
	s.Mode = cmp.Or(d.Mode, s.Mode)
	for id, p := range d.Providers {
		values, variables := p.secrets()
		s.Secrets, s.SecretVars = append(s.Secrets, values...), append(s.SecretVars, variables...)
		s.Providers = overlay(s.Providers, map[string]Provider{id: p.over(s.Providers[id])})
	}
	for _, name := range slices.Sorted(maps.Keys(d.MCP.Servers)) {
		m.applyServer(from, name, d.MCP.Servers[name])
	}
	for name, n := range d.MCP.IdleTimeout {
		s.idleTimeout = overlay(s.idleTimeout, map[string]time.Duration{name: milliseconds(n)})
	}
	s.share = overlay(s.share, d.MCP.Share)
	s.sandbox = overlay(s.sandbox, d.MCP.Sandbox)
	// The most specific pattern wins, whichever file it is in. So for a wide pattern to override an earlier file, that
	// file's narrower patterns must be removed.
	patterns := slices.Collect(maps.Keys(d.Tools.on))
	maps.DeleteFunc(s.Tools, func(earlier string, on bool) bool {
		return on && slices.ContainsFunc(patterns, func(pattern string) bool { return rule.Match(pattern, earlier) })
	})
	s.Tools = overlay(s.Tools, d.Tools.on)
	s.Permissions = append(s.Permissions, d.Permissions.rules...)
	s.RulesLost = s.RulesLost || d.Permissions.lost
	s.PassEnv = append(s.PassEnv, d.Bash.PassEnv...)
}

func (m *merger) applyServer(from source, name string, e serverEntry) {
	switch earlier, ok := m.servers[name]; {
	case e.broken:
		delete(m.servers, name) // calls meant for this server must not reach another one's credentials
	case !e.onlySwitches():
		m.servers[name] = e.definition(name, from.project, m.loader.paths.Home)
	case ok:
		earlier.Disabled = e.off()
		m.servers[name] = earlier
	case !e.off():
		message := "the server " + quoteKey(name) + ` is switched on, but nothing gives it a "command" or a "url"`
		m.report([]Problem{{from.path, e.line, message}})
	}
}

func (m *merger) report(problems []Problem) {
	if more := len(problems) - maxProblems; more > 0 {
		problems = append(problems[:maxProblems], Problem{File: problems[0].File, Message: fmt.Sprintf("%d more problems are not listed", more)})
	}
	m.settings.Problems = append(m.settings.Problems, problems...)
}

func (m *merger) finish() *Settings {
	s := m.settings
	for _, name := range slices.Sorted(maps.Keys(m.servers)) {
		s.Servers = append(s.Servers, s.Tune(m.servers[name]))
	}
	if s.RulesLost {
		s.Permissions = askForAll(s.Permissions)
	}
	s.Secrets, s.SecretVars, s.PassEnv = set(s.Secrets), set(s.SecretVars), set(s.PassEnv)
	s.Untrusted = summarize(m.waiting)
	return &s
}

func overlay[V any](base, over map[string]V) map[string]V {
	if base == nil {
		return over
	}
	maps.Copy(base, over)
	return base
}

// set returns the distinct values that are not empty, sorted.
func set(values []string) []string {
	values = slices.DeleteFunc(values, func(v string) bool { return v == "" })
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return slices.Compact(values)
}
