package knowledge

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/internal/textfile"
)

const (
	// maxInstructions bounds the bytes of all instruction files together.
	maxInstructions = 256 << 10
	maxImportDepth  = 4
	// maxImports is how many of one file's @ mentions are followed.
	maxImports = 50
)

// Document is a file of instructions for the model.
type Document struct{ Path, Text string }

// Nested returns the instructions of the folders between the session's, which Load has read, and a file below it.
func Nested(p Places, touchedFile string) []Document {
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
		return nil
	}
	var l loader
	f := p.fence()
	for _, folder := range folders {
		l.folderInstructions(folder, f, false)
	}
	return l.instructions
}

// userInstructions takes the first file alone: people who use several agents keep the same text in each.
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
		if l.include(path, importer{home: p.Home}) {
			return
		}
	}
}

// folderInstructions takes a folder's first shared file and its first personal one. Other letter case counts only with
// anyCase: deep in a tree, "agents.md" is more likely a page about agents.
func (l *loader) folderInstructions(dir string, f fence, anyCase bool) {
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
			if l.include(filepath.Join(dir, name), importer{fence: f}) {
				break
			}
		}
	}
}

// importer says what the file in hand may bring in.
type importer struct {
	fence fence
	home  string // "" in a repository
	depth int
}

// include adds a file and those that it imports, and reports whether it holds any instructions.
func (l *loader) include(path string, from importer) bool {
	resolved, err := from.fence.resolve(path)
	if err == nil && slices.Contains(l.included, resolved) {
		return true
	}
	var text string
	if err == nil {
		text, err = l.read(from.fence, resolved)
	}
	if text = strings.TrimSpace(text); l.size+len(text) > maxInstructions {
		err = fmt.Errorf("left out: instructions may take %d KiB together", maxInstructions>>10)
	}
	if err != nil && !textfile.Missing(err) {
		l.report(path, err)
	}
	if err != nil || text == "" {
		return false
	}
	l.included, l.size = append(l.included, resolved), l.size+len(text)
	l.instructions = append(l.instructions, Document{path, text})
	if from.depth++; from.depth <= maxImportDepth {
		for _, name := range imports(text) {
			l.include(from.locate(name, filepath.Dir(path)), from)
		}
	}
	return true
}

func (i importer) locate(name, dir string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok && i.home != "" {
		return filepath.Join(i.home, rest)
	}
	// On Windows, merely looking at \\host\share signs in to that host.
	if filepath.IsAbs(name) && i.fence == "" {
		return name
	}
	return filepath.Join(dir, name)
}

// imports returns the text files that are mentioned as @path outside code.
func imports(text string) (names []string) {
	inBlock := false
	for line := range strings.Lines(text) {
		if bare := strings.TrimSpace(line); strings.HasPrefix(bare, "```") || strings.HasPrefix(bare, "~~~") {
			inBlock = !inBlock
		}
		if inBlock || !strings.Contains(line, "@") {
			continue
		}
		for i, span := range strings.Split(line, "`") {
			for word := range strings.FieldsSeq(span) {
				name, ok := strings.CutPrefix(strings.TrimRight(strings.TrimLeft(word, "("), ".,;:!?)"), "@")
				if ok && i%2 == 0 && len(names) < maxImports && isAny(filepath.Ext(name), ".md", ".markdown", ".mdc", ".txt") {
					names = append(names, name)
				}
			}
		}
	}
	return names
}
