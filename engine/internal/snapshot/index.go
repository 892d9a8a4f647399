package snapshot

import (
	"bufio"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"bulkhead/engine/internal/git"
)

// index is what git's index says of the part of a work tree that is tracked here. It lasts for one scan.
type index struct {
	git  git.Runner
	root string
	// entries are in the order of their names.
	entries []indexEntry
	// written is the time of the index's file.
	written int64
	load    sync.Once
}

// indexEntry is what git's index says of a file.
type indexEntry struct {
	name, object string
	size         int64
	mtime, ctime int64
}

func indexStamp(root string) Stamp { return Stat(filepath.Join(git.Dir(root), "index")) }

// index returns a repository's index, which it reads at the first call. If git fails, the index is empty.
func (s *scan) index(root string) *index {
	s.mu.Lock()
	x := s.indexes[root]
	if x == nil {
		x = &index{git: s.options.Git, root: root}
		s.indexes[root] = x
	}
	s.mu.Unlock()
	x.load.Do(func() {
		if err := x.read(s.ctx, s.options.Dir); err != nil {
			x.entries = nil
			s.note("Tracked files that match an ignore pattern are not recorded in %s: %v.", root, err)
		}
	})
	return x
}

func (x *index) read(ctx context.Context, dir string) error {
	x.written = indexStamp(x.root).mtime
	args := []string{"--literal-pathspecs", "ls-files", "-z", "--stage", "--debug"}
	if len(dir) > len(x.root) {
		args = append(args, "--", x.name(dir))
	}
	return x.git.Run(ctx, x.root, "", func(r *bufio.Reader) error {
		return parseIndex(r, func(e indexEntry) { x.entries = append(x.entries, e) })
	}, args...)
}

// parseIndex reads the output of ls-files --stage --debug -z. The indented lines, which git does not promise, follow
// the NUL of their entry. If they ever change, entries match no stamp, and files are hashed instead.
func parseIndex(r *bufio.Reader, found func(indexEntry)) error {
	var entry indexEntry
	err := git.Each(0, func(record string) error {
		for strings.HasPrefix(record, " ") {
			var line string
			line, record, _ = strings.Cut(record, "\n")
			entry.parseDetail(line)
		}
		head, name, isEntry := strings.Cut(record, "\t")
		if !isEntry {
			return nil
		}
		if entry.name != "" {
			found(entry)
		}
		entry = indexEntry{name: name}
		// The sides of a conflict have a stage other than 0, and none of them is the file.
		if modeAndObject, merged := strings.CutSuffix(head, " 0"); merged {
			_, object, _ := strings.Cut(modeAndObject, " ")
			entry.object = strings.Clone(object)
		}
		return nil
	})(r)
	if entry.name != "" {
		found(entry)
	}
	return err
}

func (e *indexEntry) parseDetail(line string) {
	key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
	switch key {
	case "ctime":
		e.ctime = parseTime(value)
	case "mtime":
		e.mtime = parseTime(value)
	case "size":
		size, _, _ := strings.Cut(value, "\t")
		e.size, _ = strconv.ParseInt(size, 10, 64)
	}
}

func parseTime(text string) int64 {
	first, second, _ := strings.Cut(text, ":")
	seconds, _ := strconv.ParseInt(first, 10, 64)
	nanoseconds, _ := strconv.ParseInt(second, 10, 64)
	return seconds*int64(time.Second) + nanoseconds
}

// name returns git's name for a path below the root.
func (x *index) name(path string) string {
	return strings.TrimPrefix(filepath.ToSlash(path[len(x.root):]), "/")
}

func (x *index) search(name string) (int, bool) {
	return slices.BinarySearchFunc(x.entries, name, func(e indexEntry, name string) int { return strings.Compare(e.name, name) })
}

// has reports whether git tracks a file, or anything in a folder.
func (x *index) has(path string) bool {
	name := x.name(path)
	if _, found := x.search(name); found {
		return true
	}
	i, _ := x.search(name + "/")
	return i < len(x.entries) && strings.HasPrefix(x.entries[i].name, name+"/")
}

// isUpToDate reports whether git, when it wrote its index at the given time, saw the file as it is now.
func (e indexEntry) isUpToDate(st Stamp, written int64) bool {
	sameTime := func(git, ours int64) bool { return git == ours || git == ours-ours%int64(time.Second) }
	return e.object != "" && e.size == st.size && sameTime(e.mtime, st.mtime) &&
		(st.ctime == 0 || sameTime(e.ctime, st.ctime)) && max(st.mtime, st.ctime) < written
}

// matchObjects gives each tracked file its object from git's index. Where the file surely equals that object, it marks
// the file as borrowed.
func (x *index) matchObjects(ctx context.Context, files []unknownFile) {
	var clean []unknownFile
	for _, f := range files {
		if i, found := x.search(x.name(f.path)); found {
			f.object = x.entries[i].object
			if x.entries[i].isUpToDate(f.stamp, x.written) {
				clean = append(clean, f)
			}
		}
	}
	if len(clean) == 0 {
		return
	}
	var converted map[string]bool
	var convertedErr error
	var asking sync.WaitGroup
	asking.Go(func() { converted, convertedErr = x.converted(ctx, clean) })
	sizes, err := x.sizes(ctx, clean)
	asking.Wait()
	if err != nil || convertedErr != nil {
		return // the files are read instead
	}
	for _, f := range clean {
		// The conversion of line ends always changes the size.
		size, found := sizes[f.object]
		f.borrowed = found && size == f.stamp.size && !converted[x.name(f.path)]
	}
}

// converted returns the names of the files that may differ from their objects in any way, even at the same size.
func (x *index) converted(ctx context.Context, files []unknownFile) (map[string]bool, error) {
	var input strings.Builder
	for _, f := range files {
		input.WriteString(x.name(f.path))
		input.WriteByte(0)
	}
	converted := map[string]bool{}
	err := x.git.Run(ctx, x.root, input.String(), func(r *bufio.Reader) error {
		for {
			var name, attribute, value string
			for _, field := range []*string{&name, &attribute, &value} {
				text, err := r.ReadString(0)
				if err != nil {
					return nil // git's status says whether this is the true end
				}
				*field = text[:len(text)-1]
			}
			if attribute == "filter" || attribute == "ident" || attribute == "working-tree-encoding" {
				converted[name] = true
			}
		}
	}, "check-attr", "--all", "--stdin", "-z")
	return converted, err
}

// sizes returns the sizes of those of the files' objects that git has.
func (x *index) sizes(ctx context.Context, files []unknownFile) (map[string]int64, error) {
	var objects []string
	asked := make(map[string]bool, len(files))
	for _, f := range files {
		if !asked[f.object] {
			asked[f.object] = true
			objects = append(objects, f.object)
		}
	}
	sizes := make(map[string]int64, len(objects))
	err := x.git.Run(ctx, x.root, strings.Join(objects, "\n")+"\n", git.Each('\n', func(answer string) error {
		if len(objects) == 0 {
			return errors.New("git gave more answers than were asked for")
		}
		if size, err := strconv.ParseInt(answer, 10, 64); err == nil {
			sizes[objects[0]] = size
		}
		objects = objects[1:]
		return nil
	}), "cat-file", "--buffer", "--batch-check=%(objectsize)")
	return sizes, err
}
