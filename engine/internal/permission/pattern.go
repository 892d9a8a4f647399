package permission

import (
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/rule"
)

// pathPattern matches a file, or all that is in a folder. The root is literal even if it has a * in its name.
type pathPattern struct {
	root, rest string
	// except are folders in which it matches nothing.
	except []string
}

// pathPatterns reads the resource of r as a path. resolvedDir is p.Dir without links.
func (p *Policy) pathPatterns(r rule.Rule, resolvedDir string) []pathPattern {
	if isBlanket(r) || r.Action == commandAction {
		return nil
	}
	head, rest := filepath.ToSlash(r.Resource), ""
	if star := strings.IndexByte(head, '*'); star >= 0 {
		cut := strings.LastIndexByte(head[:star], '/') + 1
		head, rest = head[:cut], strings.TrimSuffix(head[cut:], "/")
	}
	named := fspath.Absolute(p.Dir, p.Home, head)
	root := filepath.Clean(fspath.Absolute(resolvedDir, p.Home, head))
	patterns := []pathPattern{{root: root, rest: rest}, {root: filepath.Clean(named), rest: rest}}
	// A repository can make "docs" a link to anywhere, so a relative rule does not allow what lies behind one.
	if r.Effect != rule.Allow || filepath.IsAbs(head) || strings.HasPrefix(head, "~") {
		patterns = append(patterns, pathPattern{root: fspath.ResolveOrClean(named), rest: rest})
	}
	if r.Effect != rule.Allow {
		patterns = append(patterns, p.widePatterns(r.Resource, resolvedDir)...)
	}
	return slices.CompactFunc(patterns, func(a, b pathPattern) bool { return a.root == b.root && a.rest == b.rest })
}

// widePatterns returns the further patterns of a rule that denies or asks: a bare name counts at any depth, as in
// .gitignore, and a pattern that starts with * counts outside the session's folder too.
func (p *Policy) widePatterns(resource, resolvedDir string) (patterns []pathPattern) {
	name := strings.TrimSuffix(filepath.ToSlash(resource), "/")
	if strings.HasPrefix(name, "*") {
		anywhere := pathPattern{rest: name}
		if anywhere.matches(resolvedDir) || anywhere.matches(filepath.Clean(p.Dir)) {
			// "*secret*" does not mean every file of a project that is called secret-santa.
			anywhere.except = []string{resolvedDir, filepath.Clean(p.Dir)}
		}
		patterns = append(patterns, anywhere)
		name = strings.TrimLeft(name, "*")
		if rest, ok := strings.CutPrefix(name, "/"); ok {
			patterns = append(patterns, pathPattern{root: resolvedDir, rest: rest})
		}
	} else if filepath.IsLocal(name) && name != "." && name != "~" && !strings.Contains(name, "/") {
		patterns = append(patterns, pathPattern{root: resolvedDir, rest: "*/" + name}, pathPattern{root: filepath.Clean(p.Dir), rest: "*/" + name})
	}
	return patterns
}

func (pp pathPattern) matches(path string) bool {
	rest := path
	ok := !fspath.AnyInside(pp.except, path)
	if pp.root != "" {
		rest, ok = fspath.Below(pp.root, path)
	}
	if !ok || pp.rest == "" {
		return ok
	}
	rest = filepath.ToSlash(rest)
	return fspath.Match(pp.rest, rest) || fspath.Match(fspath.Fold(pp.rest), fspath.Fold(rest)) && fspath.IgnoresCase(path)
}
