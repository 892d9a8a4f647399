package permission

import (
	"path/filepath"
	"slices"
	"strings"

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
	if blanket(r) || r.Action == commandAction {
		return nil
	}
	head, rest := filepath.ToSlash(r.Resource), ""
	if star := strings.IndexByte(head, '*'); star >= 0 {
		cut := strings.LastIndexByte(head[:star], '/') + 1
		head, rest = head[:cut], strings.TrimSuffix(head[cut:], "/")
	}
	named := Absolute(p.Dir, p.Home, head)
	root := filepath.Clean(Absolute(resolvedDir, p.Home, head))
	patterns := []pathPattern{{root: root, rest: rest}, {root: filepath.Clean(named), rest: rest}}
	// A repository can make "docs" a link to anywhere, so a relative rule does not allow what lies behind one.
	if r.Effect != rule.Allow || filepath.IsAbs(head) || strings.HasPrefix(head, "~") {
		patterns = append(patterns, pathPattern{root: resolveOrClean(named), rest: rest})
	}
	if r.Effect != rule.Allow {
		patterns = append(patterns, p.widePatterns(r.Resource, resolvedDir)...)
	}
	return slices.CompactFunc(patterns, func(a, b pathPattern) bool { return a.root == b.root && a.rest == b.rest })
}

// widePatterns are the further readings of a path that a rule forbids: a bare name counts at any depth, as in
// .gitignore, and a pattern that starts with * counts outside the session's folder too.
func (p *Policy) widePatterns(resource, resolvedDir string) (patterns []pathPattern) {
	name := strings.TrimSuffix(filepath.ToSlash(resource), "/")
	if strings.HasPrefix(name, "*") {
		anywhere := pathPattern{rest: name}
		if anywhere.matches(resolvedDir) || anywhere.matches(filepath.Clean(p.Dir)) {
			// "*secret*" does not mean every file of a project that is called secret-santa.
			anywhere.except = []string{resolvedDir, filepath.Clean(p.Dir)}
		}
		patterns, name = append(patterns, anywhere), strings.TrimLeft(name, "*")
		if rest, ok := strings.CutPrefix(name, "/"); ok {
			patterns = append(patterns, pathPattern{root: resolvedDir, rest: rest})
		}
	} else if filepath.IsLocal(name) && name != "." && name != "~" && !strings.Contains(name, "/") {
		patterns = append(patterns, pathPattern{root: resolvedDir, rest: "*/" + name}, pathPattern{root: filepath.Clean(p.Dir), rest: "*/" + name})
	}
	return patterns
}

func (pp pathPattern) matches(path string) bool {
	rest, ok := path, !anyInside(pp.except, path)
	if pp.root != "" {
		rest, ok = below(pp.root, path)
	}
	if !ok || pp.rest == "" {
		return ok
	}
	rest = filepath.ToSlash(rest)
	return matchPath(pp.rest, rest) || matchPath(fold(pp.rest), fold(rest)) && ignoresCase(path)
}

// matchPath is rule.Match, but "**/" also stands for no folder at all, and a folder's pattern covers what is in it.
func matchPath(pattern, path string) bool {
	if rule.Match(pattern, path) || rule.Match(pattern+"/*", path) {
		return true
	}
	before, after, ok := strings.Cut(pattern, "**/")
	before = strings.TrimRight(before, "*")
	return ok && (matchPath(before+after, path) || matchPath(before+"*/"+after, path))
}
