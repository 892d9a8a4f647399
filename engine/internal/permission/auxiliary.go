package permission

import (
	"os"
	"path/filepath"
	"slices"

	"bulkhead/engine/internal/permission/fspath"
)

// isAuxiliary reports whether n is an auxiliary command that stays in the session's folders. Such a command needs no
// rule of its own: otherwise a rule for "go test *" would seldom spare a question, since models add a cd or a tail.
func (p *Policy) isAuxiliary(n Need) bool {
	return n.Class == Command && n.command.Auxiliary && !slices.ContainsFunc(n.command.Enters, func(dir string) bool { return !p.plainFolder(dir) })
}

// plainFolder reports whether dir lies in the session's folders, and in no bare repository: a project can hold one whose
// settings make git run a program.
func (p *Policy) plainFolder(dir string) bool {
	folders := p.paths().folders
	for dir = fspath.ResolveOrClean(dir); fspath.AnyInside(folders, dir) && controlName(filepath.Base(dir)) == ""; dir = filepath.Dir(dir) {
		if slices.ContainsFunc(folders, func(folder string) bool { return fspath.Inside(dir, folder) }) {
			return true
		}
		if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err == nil {
			break
		}
	}
	return false
}
