package knowledge

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/internal/textfile"
)

// maxInstructions bounds the bytes of all instruction files together.
const maxInstructions = 256 << 10

// Document is a file of instructions for the model.
type Document struct{ Path, Text string }

// Folder is the instructions for the files under one folder, with all that they import.
type Folder struct{ Dir, Text string }

// Nested returns the instructions of the folders between the session's, which Load has read, and a file below it.
func Nested(p Places, g Guard, touchedFile string) (found []Folder, problems []string) {
	if !filepath.IsAbs(touchedFile) {
		touchedFile = filepath.Join(p.Dir, touchedFile)
	}
	folders, ok := between(p.Dir, filepath.Dir(touchedFile))
	if !ok {
		// Tools resolve links in a path, while the session's folder is as the editor gave it.
		resolved, _ := filepath.EvalSymlinks(p.Dir)
		folders, _ = between(resolved, filepath.Dir(touchedFile))
	}
	if len(folders) == 0 {
		return nil, nil
	}
	l := loader{guard: g}
	from := importer{boundary: p.boundary(), home: p.Home}
	for _, dir := range folders {
		l.instructions = nil
		l.folderInstructions(dir, from, false)
		if len(l.instructions) > 0 {
			found = append(found, Folder{dir, joinDocuments(l.instructions)})
		}
	}
	return found, l.listProblems()
}

func joinDocuments(docs []Document) string {
	text := docs[0].Text
	for _, doc := range docs[1:] {
		text += fmt.Sprintf("\n\nFrom %s:\n%s", doc.Path, doc.Text)
	}
	return text
}

// userInstructions adds only the first of the user's files that it finds: people who use several agents keep the same
// text in each.
func (l *loader) userInstructions(p Places) {
	var paths []string
	if p.ConfigDir != "" {
		paths = []string{filepath.Join(p.ConfigDir, "AGENTS.md"), filepath.Join(p.ConfigDir, "CLAUDE.md")}
	}
	if p.Home != "" {
		for _, name := range []string{
			".agents/AGENTS.md", ".config/opencode/AGENTS.md", ".claude/CLAUDE.md",
			".codex/AGENTS.override.md", ".codex/AGENTS.md", ".gemini/GEMINI.md",
		} {
			paths = append(paths, filepath.Join(p.Home, name))
		}
	}
	for _, path := range paths {
		added := l.include(path, importer{home: p.Home})
		if added {
			return
		}
	}
}

// folderInstructions takes a folder's first shared file and its first personal one. Other letter case counts only with
// anyCase: deep in a tree, "agents.md" is more likely a page about agents.
func (l *loader) folderInstructions(dir string, from importer, anyCase bool) {
	var present []string
	if anyCase {
		present, _ = listDir(dir, maxVisited)
	}
	for _, group := range [][]string{
		{"AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"},
		{"AGENTS.local.md", "CLAUDE.local.md"},
	} {
		for _, name := range group {
			// In sorted order, capitals come first.
			if i := slices.IndexFunc(present, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
				name = present[i]
			}
			added := l.include(filepath.Join(dir, name), from)
			if added {
				break
			}
		}
	}
}

// include adds a file that was found in one of the usual places, and reports whether it holds any instructions.
func (l *loader) include(path string, from importer) (added bool) {
	if _, err := os.Lstat(path); textfile.Missing(err) {
		return false
	}
	resolved, err := l.resolveFound(from.boundary, path)
	if err == nil && slices.Contains(l.included, resolved) {
		return true
	}
	if err == nil {
		added, err = l.addInstructions(path, resolved, from)
	}
	if textfile.Missing(err) {
		err = errors.New("left out: it is a link to a file that does not exist")
	}
	if err != nil {
		l.report(path, err)
	}
	return added
}

// addInstructions adds a file that may be read, unless it is empty, and then those that it imports.
func (l *loader) addInstructions(path, resolved string, from importer) (added bool, err error) {
	text, err := l.readResolved(resolved)
	text = strings.TrimSpace(text)
	if err != nil || text == "" {
		return false, err
	}
	if l.size+len(text) > maxInstructions {
		return false, fmt.Errorf("left out: instructions may take %d KiB together", maxInstructions>>10)
	}
	doc := Document{path, text}
	l.size += len(text)
	l.included = append(l.included, resolved)
	l.instructions = append(l.instructions, doc)
	from.chain = append(slices.Clip(from.chain), resolved)
	l.importAll(doc, from)
	return true, nil
}
