package knowledge

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// maxDepth is how many folders deep a searchDir is searched, and maxVisited how many names are looked at on the
	// way.
	maxDepth   = 4
	maxVisited = 5000
)

// searchDir is one program's folder, such as .claude, that may hold skills, commands and agents.
type searchDir struct {
	dir      string
	boundary boundary
}

func (p Places) userDirs() []searchDir {
	dirs := []string{p.ConfigDir}
	if p.Home != "" {
		for _, name := range []string{".agents", ".claude", ".config/opencode", ".codex", ".gemini"} {
			dirs = append(dirs, filepath.Join(p.Home, name))
		}
	}
	return existingDirs(dirs, "")
}

// projectDirs lists the nearest first.
func (p Places) projectDirs(f boundary) []searchDir {
	var dirs []string
	for _, folder := range slices.Backward(p.folders()) {
		if folder == p.Home {
			continue // those are the user's
		}
		for _, name := range []string{".bulkhead", ".agents", ".claude", ".opencode", ".codex", ".gemini"} {
			dirs = append(dirs, filepath.Join(folder, name))
		}
	}
	return existingDirs(dirs, f)
}

func existingDirs(dirs []string, f boundary) (found []searchDir) {
	for _, dir := range dirs {
		if isDir(dir) {
			found = append(found, searchDir{dir, f})
		}
	}
	return found
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// listDir returns the sorted names in a folder, and no more than limit of them.
func listDir(dir string, limit int) ([]string, error) {
	f, err := os.Open(dir + string(filepath.Separator)) // the separator refuses a named pipe, where Open would wait
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(limit)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	slices.Sort(names)
	return names, err
}

// walk calls visit for the folder name of s, and for the folders below it. It does not go below one for which visit
// returns true.
func (l *loader) walk(s searchDir, name string, visit func(dir string, relPath, names []string) (skipBelow bool)) {
	budget := maxVisited
	var seen []string
	var enter func(dir string, relPath []string)
	enter = func(dir string, relPath []string) {
		if budget < 0 || len(relPath) > maxDepth || !isDir(dir) {
			return
		}
		resolved, err := s.boundary.resolve(dir)
		if slices.Contains(seen, resolved) {
			return
		}
		var names []string
		if err == nil {
			seen = append(seen, resolved)
			names, err = listDir(resolved, budget+1)
		}
		budget -= len(names)
		if err == nil && budget < 0 {
			err = fmt.Errorf("left out: there are more than %d files to look through", maxVisited)
		}
		if err != nil {
			l.report(dir, err)
			return
		}
		names = slices.DeleteFunc(names, func(n string) bool { return n[0] == '.' || n == "node_modules" })
		skipBelow := visit(dir, relPath, names)
		if !skipBelow {
			for _, n := range names {
				enter(filepath.Join(dir, n), append(slices.Clip(relPath), n))
			}
		}
	}
	enter(filepath.Join(s.dir, name), nil)
}

// eachDefinition calls use for every Markdown or TOML file under the named folders of s. relPath has the elements of
// the path from that folder to the file, without its extension.
func (l *loader) eachDefinition(s searchDir, folders []string, use func(path string, relPath []string, d definition)) {
	for _, folder := range folders {
		l.walk(s, folder, func(dir string, relPath, names []string) bool {
			for _, name := range names {
				path := filepath.Join(dir, name)
				ext := filepath.Ext(name)
				stem := strings.TrimSuffix(name, ext)
				if !equalsAnyFold(ext, ".md", ".markdown", ".toml") || equalsAnyFold(stem, "README") {
					continue
				}
				if d, err := l.readDefinition(s.boundary, path); err != nil {
					l.report(path, err)
				} else {
					use(path, append(slices.Clip(relPath), stem), d)
				}
			}
			return false
		})
	}
}

func equalsAnyFold(s string, options ...string) bool {
	return slices.ContainsFunc(options, func(option string) bool { return strings.EqualFold(s, option) })
}
