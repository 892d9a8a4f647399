package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"bulkhead/internal/config/jsonc"
	"bulkhead/internal/textfile"
)

const maxFileSize = 1 << 20

// source is a place where settings may be.
type source struct {
	path string
	// project is the folder that the file speaks for, or "" for the user's own file.
	project string
	// serversOnly is set for a file that other programs read too.
	serversOnly bool
}

// sources lists the files that apply to dir, from the weakest to the strongest, and the repository's root.
func sources(userFile, dir string) (list []source, root string) {
	if userFile != "" {
		list = append(list, source{path: userFile})
	}
	if dir == "" {
		return list, ""
	}
	folders := foldersFromRoot(dir)
	for _, folder := range folders {
		for _, s := range []source{
			{filepath.Join(folder, ".mcp.json"), folder, true},
			{filepath.Join(folder, ".bulkhead", "config.json"), folder, false},
		} {
			if s.path != userFile {
				list = append(list, s)
			}
		}
	}
	return list, folders[0]
}

// foldersFromRoot returns the folders from the repository's root down to dir, or dir alone outside a repository.
func foldersFromRoot(dir string) []string {
	var folders []string
	for folder := dir; ; folder = filepath.Dir(folder) {
		folders = append(folders, folder)
		for _, marker := range []string{".git", ".jj", ".hg"} {
			if _, err := os.Lstat(filepath.Join(folder, marker)); err == nil {
				slices.Reverse(folders)
				return folders
			}
		}
		if folder == filepath.Dir(folder) {
			return []string{dir}
		}
	}
}

// parse returns the tree of a file that was read with the given result. Both are nil for a missing or empty file.
func (s source) parse(text string, err error) (*jsonc.Value, *Problem) {
	if textfile.Missing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, &Problem{s.path, 0, "cannot be read: " + textfile.Cause(err).Error()}
	}
	root, err := jsonc.Parse(text)
	if syntax, ok := errors.AsType[*jsonc.Error](err); ok {
		return nil, &Problem{s.path, syntax.Line, syntax.Message}
	}
	if root != nil && root.Kind != jsonc.Object {
		return nil, &Problem{s.path, root.Line, "expected an object in { }, found " + string(root.Kind)}
	}
	return root, nil
}

// bind reads a parsed file. A nil expander leaves its strings literal.
func (s source) bind(root *jsonc.Value, e *expander) (*document, []Problem) {
	b := &binder{file: s.path, expander: e}
	if s.serversOnly {
		root = onlyServers(b, root)
	}
	var d document
	bindTo(b, root, &d)
	d.MCP.Servers = overlay(d.MCPServers, d.MCP.Servers)
	if !s.serversOnly && (d.Tools.broken || slices.Contains(b.misspelt, "permissions") || slices.Contains(b.misspelt, "tools")) {
		d.Permissions.lost = true
		b.report(0, "a restriction may have been lost: "+askingAdvice)
	}
	return &d, b.problems
}

func onlyServers(b *binder, root *jsonc.Value) *jsonc.Value {
	kept := *root
	kept.Members = slices.DeleteFunc(slices.Clone(root.Members), func(m jsonc.Member) bool {
		misplaced := isOneOf(m.Key, "model", "providers", "tools", "permissions", "bash")
		if misplaced {
			b.report(m.Line, "%s is ignored: this file lists servers alone, so move it to .bulkhead/config.json", quoteKey(m.Key))
		}
		return misplaced
	})
	return &kept
}
