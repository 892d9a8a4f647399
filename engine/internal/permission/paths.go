package permission

import (
	"sync"

	"bulkhead/engine/internal/permission/fspath"
)

// resolvedPaths are the paths of a policy with their links resolved.
type resolvedPaths struct {
	dir                          string
	folders, readable, protected []string
	// patterns has an entry for each rule.
	patterns [][]pathPattern
	// credentials looks at the disk when it is first called.
	credentials func() credentials
	// secrets are where the credentials and the protected files are.
	secrets func() []string
}

func (p *Policy) paths() *resolvedPaths {
	p.once.Do(func() {
		p.resolved = &resolvedPaths{folders: resolveAll(p.Folders), readable: resolveAll(p.Readable), protected: resolveAll(p.Protected)}
		p.resolved.credentials = sync.OnceValue(func() credentials { return newCredentials(p.Home, p.Getenv) })
		p.resolved.secrets = sync.OnceValue(func() []string { return append(p.resolved.credentials().paths(), p.resolved.protected...) })
		dir := fspath.ResolveOrClean(p.Dir)
		p.resolved.dir = dir
		for _, r := range p.Rules {
			var patterns []pathPattern
			for _, resource := range fspath.ExpandBraces(r.Resource) {
				r.Resource = resource
				patterns = append(patterns, p.pathPatterns(r, dir)...)
			}
			p.resolved.patterns = append(p.resolved.patterns, p.Checkouts.mirror(patterns, r.Effect))
		}
	})
	return p.resolved
}

func resolveAll(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		if path != "" {
			resolved = append(resolved, fspath.ResolveOrClean(path))
		}
	}
	return resolved
}
