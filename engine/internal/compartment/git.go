package compartment

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/checkout"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/textfile"
)

const (
	// maxGitFile bounds, in bytes, a file of git's settings that is read.
	maxGitFile = 1 << 20
	// maxModuleDepth is how many folders deep the repositories of submodules are looked for.
	maxModuleDepth = 8
	// commonDirFile makes git take its settings and hooks from another folder.
	commonDirFile = "commondir"
)

// repository is where git keeps the data of a folder. Its fields are empty if there is none that can be believed.
type repository struct {
	root string
	// own has the index and HEAD, and common the objects, settings and hooks. They differ in a linked worktree.
	own, common string
}

// findRepository looks at the files alone. A confined command can write a .git file that names any folder, so such a file
// counts only if that folder vouches for it.
func findRepository(folder, home string) repository {
	root := checkout.Root(folder)
	if root == "" || root == home && folder != home {
		return repository{}
	}
	dotGit := filepath.Join(root, ".git")
	if info, err := os.Lstat(dotGit); err == nil && info.IsDir() {
		return repositoryAt(root)
	}
	if own, common := checkout.Linked(root); own != "" && isGitDir(common) && !layout.Inside(root, own) {
		return repository{root, own, common}
	}
	module := checkout.NamedBy(root)
	if module != "" && isGitDir(module) && slices.Contains(settingPaths(filepath.Join(module, "config"), "worktree", module), root) {
		return repository{root, module, module}
	}
	return repository{root: root}
}

func isGitDir(dir string) bool {
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects"))
}

// settingPaths returns the values of a key, in whatever section of a file of git's settings, as paths from dir.
func settingPaths(file, key, dir string) (paths []string) {
	text, _ := textfile.Read(file, maxGitFile)
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		if strings.EqualFold(strings.TrimSpace(name), key) {
			paths = append(paths, filepath.Clean(fspath.Absolute(dir, "", strings.Trim(strings.TrimSpace(value), `"`))))
		}
	}
	return paths
}

// dirs returns the folders that a commit writes to.
func (r repository) dirs() []string {
	if r.own == "" {
		return nil
	}
	return slices.Compact([]string{r.common, r.own})
}

// controlFiles returns what makes git run a program in folder.
func (r repository) controlFiles(folder string) []string {
	// With a HEAD of its own, a folder passes for a bare repository, whose settings lie beside it.
	paths := append(r.ownControlFiles(), filepath.Join(folder, "HEAD"))
	if r.own != filepath.Join(folder, ".git") {
		paths = append(paths, filepath.Join(folder, ".git"))
	}
	for _, module := range settingPaths(filepath.Join(folder, ".gitmodules"), "path", folder) {
		if dotGit := filepath.Join(module, ".git"); !isGitDir(dotGit) {
			paths = append(paths, dotGit)
		}
	}
	return paths
}

// innerRepositories returns the folders directly inside folder that are the top of a repository.
func innerRepositories(folder string) (roots []string) {
	children, _ := os.ReadDir(folder)
	for _, child := range children {
		if root := filepath.Join(folder, child.Name()); child.IsDir() && isGitDir(filepath.Join(root, ".git")) {
			roots = append(roots, root)
		}
	}
	return roots
}

func repositoryAt(root string) repository {
	dotGit := filepath.Join(root, ".git")
	return repository{root, dotGit, dotGit}
}

// otherWorktrees returns the repository's linked worktrees, but for r itself.
func (r repository) otherWorktrees() (others []repository) {
	if r.common == "" {
		return nil
	}
	listed, _ := os.ReadDir(filepath.Join(r.common, "worktrees"))
	for _, worktree := range listed {
		own := filepath.Join(r.common, "worktrees", worktree.Name())
		dotGit, _ := textfile.Read(filepath.Join(own, "gitdir"), maxGitFile)
		if own != r.own {
			others = append(others, repository{fspath.ResolveOrClean(filepath.Dir(fspath.Absolute(own, "", strings.TrimSpace(dotGit)))), own, r.common})
		}
	}
	return others
}

// worktreeControlFiles returns the files that tie a linked worktree to its repository and its settings.
func (r repository) worktreeControlFiles() []string {
	return []string{filepath.Join(r.root, ".git"), filepath.Join(r.own, commonDirFile), filepath.Join(r.own, "gitdir"), filepath.Join(r.own, "config.worktree")}
}

func (r repository) ownControlFiles() []string {
	if r.own == "" {
		return nil
	}
	paths := gitDirControlFiles(r.common)
	config := filepath.Join(r.common, "config")
	paths = append(paths, settingPaths(config, "hooksPath", r.root)...)
	paths = append(paths, settingPaths(config, "path", r.common)...) // of [include]
	if r.own != r.common {
		paths = append(paths, r.worktreeControlFiles()...)
	}
	return append(paths, moduleControlFiles(filepath.Join(r.own, "modules"), maxModuleDepth)...)
}

func gitDirControlFiles(dir string) (paths []string) {
	for _, name := range []string{"hooks", "config", "config.worktree", commonDirFile} {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func moduleControlFiles(dir string, depth int) (paths []string) {
	children, _ := os.ReadDir(dir)
	for _, child := range children {
		below := filepath.Join(dir, child.Name())
		if !child.IsDir() || depth == 0 {
			continue
		}
		if isGitDir(below) {
			paths = append(paths, gitDirControlFiles(below)...)
			below = filepath.Join(below, "modules")
		}
		paths = append(paths, moduleControlFiles(below, depth-1)...)
	}
	return paths
}
