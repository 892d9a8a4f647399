package git

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"bulkhead/internal/textfile"
)

// maxStateFile bounds the small files that git keeps its state in.
const maxStateFile = 4 << 10

// Dir returns the folder in which git keeps a work tree's HEAD and index.
func Dir(root string) string {
	dir := filepath.Join(root, ".git")
	// In a linked work tree or a submodule, .git is a file that says where that folder is.
	target, linked := strings.CutPrefix(readState(dir), "gitdir:")
	target = strings.TrimSpace(target)
	switch {
	case !linked:
		return dir
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(root, target)
}

func readState(path string) string {
	text, _ := textfile.Read(path, maxStateFile) // a file that cannot be read tells nothing
	return strings.TrimSpace(text)
}

// Head is where a work tree stands. It is zero if that cannot be read.
type Head struct {
	// Branch is empty when HEAD is detached, and then Commit is set.
	Branch, Commit string
	// Operation is what is in progress, such as "merge", or "".
	Operation string
}

// ReadHead reads a work tree's HEAD from git's files, without starting git.
func ReadHead(root string) (head Head) {
	dir := Dir(root)
	text := readState(filepath.Join(dir, "HEAD"))
	branch, attached := strings.CutPrefix(text, "ref: refs/heads/")
	switch {
	case branch == ".invalid": // the references are in a reftable
	case attached:
		head.Branch = branch
	case strings.Trim(text, "0123456789abcdef") == "":
		head.Commit = text
	}
	for _, mark := range []struct{ file, operation string }{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_LOG", "bisect"},
	} {
		if exists(filepath.Join(dir, mark.file)) {
			head.Operation = mark.operation
			break
		}
	}
	return head
}

// Change is a path that differs from the last commit.
type Change struct {
	// Code is the two letters of git's short status.
	Code string
	// Path is absolute, and ends in a separator for an untracked folder.
	Path string
}

// Status calls each with every uncommitted change below dir, which lies in the work tree root. It runs none of the
// programs that a repository's settings can name, because the user may not have trusted the repository.
func (g Runner) Status(ctx context.Context, root, dir string, each func(Change)) error {
	args, err := g.WithoutPrograms(ctx, root)
	if err != nil {
		return err
	}
	args = append(args, "--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all",
		"--untracked-files=normal", "--", dir)
	return g.Run(ctx, root, "", Each(0, func(record string) error {
		const prefix = len("XY ")
		if len(record) <= prefix {
			return fmt.Errorf("git gave the status %q", record)
		}
		path := filepath.Join(root, record[prefix:])
		if strings.HasSuffix(record, "/") {
			path += string(filepath.Separator)
		}
		each(Change{Code: record[:2], Path: path})
		return nil
	}), args...)
}
