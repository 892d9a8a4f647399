package knowledge

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
)

const (
	maxImportDepth = 4
	// maxImports is how many files one file may import.
	maxImports = 50
)

var (
	errMissing = errors.New("left out: there is no such file; a path starts at the folder of the file that imports it")
	errFolder  = errors.New("left out: it is a folder; import its files one by one")
	errCycle   = errors.New("not imported again: it leads to this file, so the imports form a cycle")
)

// importer says what the file being read may import.
type importer struct {
	boundary boundary
	home     string
	// chain holds the real paths of the files that imported the one being read, and last its own.
	chain []string
}

// importAll adds the files that doc mentions, and reports each that it cannot.
func (l *loader) importAll(doc Document, from importer) {
	dir := filepath.Dir(doc.Path)
	var seen []string
	for m := range mentions(doc.Text) {
		name, path, err := from.find(m, dir)
		if name == "" || slices.Contains(seen, name) {
			continue
		}
		if len(seen) == maxImports {
			l.report(doc.Path, fmt.Errorf("@%s and the imports after it: left out: a file may have %d", name, maxImports))
			return
		}
		seen = append(seen, name)
		if err == nil {
			err = l.importFile(path, from)
		}
		if err != nil {
			l.report(doc.Path, fmt.Errorf("@%s: %w", name, textfile.Cause(err)))
		}
	}
}

func (l *loader) importFile(path string, from importer) error {
	resolved, err := from.boundary.resolve(path)
	if err != nil {
		return err
	}
	if slices.Contains(from.chain[:len(from.chain)-1], resolved) {
		return errCycle
	}
	if slices.Contains(l.included, resolved) {
		return nil
	}
	if len(from.chain) > maxImportDepth {
		return fmt.Errorf("left out: imports may go %d deep", maxImportDepth)
	}
	if err := l.guard.CheckImport(resolved, path); err != nil {
		return fmt.Errorf("left out: %w", err)
	}
	_, err = l.addInstructions(path, resolved, from)
	return err
}

// find returns the name that m imports and its path, or why there is none. The name is "" if m is not an import.
func (i importer) find(m mention, dir string) (name, path string, err error) {
	for _, name := range slices.Backward(m.names) {
		path, err := i.locate(name, dir)
		if err == nil && isFile(path) {
			return name, path, nil
		}
	}
	name = m.intendedName(func(name string) bool {
		folder, _, ok := strings.Cut(name, "/")
		return ok && folder != "" && isDir(filepath.Join(dir, folder))
	})
	if name == "" {
		return "", "", nil
	}
	path, err = i.locate(name, dir)
	if err != nil {
		return name, "", err
	}
	path, _ = tool.MatchLookalikes(path)
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.IsDir():
		return name, path, nil
	case err == nil:
		return name, "", errFolder
	case textfile.Missing(err):
		return name, "", errMissing
	}
	return name, "", err
}

// locate returns the path that a name in a file of dir stands for.
func (i importer) locate(name, dir string) (string, error) {
	path := filepath.Join(dir, name)
	if rest, ok := strings.CutPrefix(name, "~/"); ok && i.home != "" {
		name = filepath.Join(i.home, rest)
	}
	switch {
	case !filepath.IsAbs(name):
		return path, nil
	case i.boundary == "" || i.boundary.contains(name):
		return name, nil
	case isFile(path):
		return path, nil // people also write /docs/a.md from the repository's root
	}
	// The name is not even looked at: on Windows, a look at \\host\share signs in to that host.
	return "", errOutside
}

// isFile reports whether there is something other than a folder at path.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
