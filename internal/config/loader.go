package config

import (
	"path/filepath"
	"slices"
	"sync"

	"bulkhead/mcpsession"
)

// maxCached is for how many folders a Loader remembers settings.
const maxCached = 64

// Loader reads settings. It is safe for concurrent use.
type Loader struct {
	env     Env
	paths   Paths
	trusted table // the digest of each trusted content, with its file

	mu     sync.Mutex // guards cached
	cached []*loaded  // the latest used comes last
}

// loaded is the settings of one folder, with what they were made from.
type loaded struct {
	dir      string
	settings *Settings
	sources  []source
	inputs   []input
	waiting  []trustRequest
}

// NewLoader returns a Loader. It reads nothing yet.
func NewLoader(env Env, paths Paths) *Loader {
	return &Loader{env: env, paths: paths, trusted: table(filepath.Join(paths.Data, "trust.json"))}
}

// Load returns the settings for a folder, or the user's alone if dir is "". It is cheap enough for every turn, and
// returns the same pointer while no file has changed.
func (l *Loader) Load(dir string) *Settings { return l.load(dir).settings }

func (l *Loader) load(dir string) *loaded {
	if abs, err := filepath.Abs(dir); dir != "" && err == nil {
		dir = abs
	}
	// Files are read outside the lock, so that a hung mount stalls only the sessions on it.
	list, root := sources(l.paths.ConfigFile, dir)
	if old := l.recall(dir); old != nil && old.current(list) {
		return old
	}
	m := l.newMerger(dir)
	m.settings.Root = root
	for _, s := range list {
		m.add(s)
	}
	return l.remember(&loaded{dir, m.finish(), list, m.inputs, m.waiting})
}

func (l *Loader) newMerger(dir string) *merger {
	return &merger{loader: l, dir: dir, servers: map[string]mcpsession.Definition{}}
}

func (c *loaded) current(list []source) bool {
	return slices.Equal(c.sources, list) && !slices.ContainsFunc(c.inputs, func(then input) bool {
		now, _, _ := readInput(then.path, then.limit)
		return now != then
	})
}

func (l *Loader) recall(dir string) *loaded {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.take(dir)
	if c != nil {
		l.cached = append(l.cached, c)
	}
	return c
}

// remember stores c, unless a concurrent load has just stored the same, and returns the one that stays.
func (l *Loader) remember(c *loaded) *loaded {
	l.mu.Lock()
	defer l.mu.Unlock()
	if other := l.take(c.dir); other != nil && slices.Equal(other.sources, c.sources) && slices.Equal(other.inputs, c.inputs) {
		c = other
	}
	if len(l.cached) == maxCached {
		l.cached = slices.Delete(l.cached, 0, 1)
	}
	l.cached = append(l.cached, c)
	return c
}

// take removes the folder's entry from the cache and returns it. l.mu is held.
func (l *Loader) take(dir string) *loaded {
	i := slices.IndexFunc(l.cached, func(c *loaded) bool { return c.dir == dir })
	if i < 0 {
		return nil
	}
	c := l.cached[i]
	l.cached = slices.Delete(l.cached, i, i+1)
	return c
}
