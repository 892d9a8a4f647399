package permission

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxDirs bounds the folders that a command's parts might run in. Past it relative paths count as unknown.
	maxDirs = 8
	// maxGlobbed bounds the folder entries looked at for the patterns of one command.
	maxGlobbed = 10_000
)

// redirection is a file that the shell itself opens.
type redirection struct {
	target word
	class  Class
}

// redirect notes the file that r opens, or returns the text that it feeds to its command.
func (c *collector) redirect(r *syntax.Redirect, in *scope) []word {
	if r.N != nil && !isNumber(r.N.Value) {
		c.add(in.of(r), &part{opaque: true}) // {name}>file sets a variable.
	}
	target := in.word(r.Word)
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		in.fed = true
		return []word{in.document(r)}
	case syntax.WordHdoc:
		in.fed = true
		return []word{target}
	case syntax.DplIn, syntax.DplOut:
		in.fed = in.fed || r.Op == syntax.DplIn
		if target.certain() && strings.Trim(strings.TrimSuffix(target.text, "-"), "0123456789") == "" {
			return nil
		}
		// Bash expands the word of >& twice.
		target.dynamic = target.dynamic || quote(target.text) != target.text
	}
	if r.Op == syntax.RdrIn || r.Op == syntax.RdrInOut {
		in.fed = true
		c.redirections = append(c.redirections, redirection{target, Read})
	}
	if r.Op != syntax.RdrIn || target.evaluates {
		c.redirections = append(c.redirections, redirection{target, Edit})
	}
	return nil
}

func fileNeed(class Class, path string) Need {
	if class == Read {
		return Need{Action: "read", Class: Read, Resource: path}
	}
	return Need{Action: "edit", Class: Edit, Resource: path}
}

func (c *collector) redirectionNeeds(r redirection) []Need {
	unknown := fileNeed(r.class, r.target.source)
	unknown.unresolved = true
	if !r.target.certain() {
		return []Need{unknown}
	}
	// Opening /dev/stdout opens anew whatever file is behind it, which may be one that was opened for reading.
	reads := slices.ContainsFunc(c.redirections, func(r redirection) bool { return r.class == Read && r.target.text != "/dev/null" })
	if r.target.text == "/dev/null" || among(r.target.text, "/dev/stdout /dev/stderr") && !reads {
		return nil
	}
	if strings.HasPrefix(r.target.text, "/dev/tcp/") || strings.HasPrefix(r.target.text, "/dev/udp/") {
		unknown.Action, unknown.Class = "edit", Edit
		return []Need{unknown}
	}
	paths, sure := c.paths(r.target)
	var needs []Need
	for _, path := range paths {
		n, ok := resolvedNeed(r.class, path)
		if sure = sure && ok; ok && !slices.Contains(needs, n) {
			needs = append(needs, n)
		}
	}
	if !sure {
		needs = append(needs, unknown)
	}
	return needs
}

// resolvedNeed reports false for a path that means something else to the shell's process than to this one.
func resolvedNeed(class Class, path string) (Need, bool) {
	perProcess := false
	resolved, err := resolve(path, func(link string) { perProcess = perProcess || inside("/proc", link) })
	n := fileNeed(class, resolved)
	if named := filepath.Clean(path); named != resolved {
		n.Named = named
	}
	return n, err == nil && !perProcess && !inside("/dev/fd", resolved)
}

// paths returns the absolute paths that w might stand for, and whether it can stand for no other.
func (c *collector) paths(w word) (paths []string, sure bool) {
	switch {
	case w.home:
		return []string{c.home + filepath.FromSlash(w.text[1:])}, c.home != ""
	case filepath.IsAbs(w.text):
		return []string{filepath.FromSlash(w.text)}, true
	case runtime.GOOS == "windows" && strings.HasPrefix(w.text, "/"):
		// Git Bash has its own table of mounts, of which only the drives can be guessed.
		if path := drivePath(filepath.FromSlash(w.text)); len(filepath.VolumeName(path)) == len("C:") {
			return []string{path}, false
		}
		return nil, false
	}
	for _, dir := range c.dirs {
		paths = append(paths, Absolute(dir, "", w.text))
	}
	return paths, !c.lost
}

func (c *collector) staysPut(args []word) bool {
	return len(args) == 2 && args[0].source == "cd" && args[1].certain() && !args[1].home &&
		strings.TrimSuffix(filepath.FromSlash(args[1].text), separator) == c.dirs[0]
}

// changeDir adds the folders that a cd may lead to. The old ones stay, since it may fail or be in a subshell.
func (c *collector) changeDir(p *part, args []word, in scope) {
	if c.staysPut(args) {
		return
	}
	c.moves = append(c.moves, join(args, word.String))
	if len(args) != 2 || args[0].text != "cd" || !args[1].certain() || isOption(args[1]) {
		c.lost = true
		return
	}
	paths, sure := c.paths(args[1])
	c.lost = !sure || c.lost || in.repeats
	for _, path := range paths {
		// Bash takes ".." by the text, and by the links if that fails.
		dirs := []string{filepath.Clean(path)}
		if strings.Contains(args[1].text, "..") {
			dirs = append(dirs, resolveOrClean(path))
		}
		p.enters = append(p.enters, dirs...)
		for _, dir := range dirs {
			if len(c.dirs) == maxDirs {
				c.lost = true
			} else if !slices.Contains(c.dirs, dir) {
				c.dirs = append(c.dirs, dir)
			}
		}
	}
}

// namedFiles guesses which files a command reads or changes from its arguments.
func (c *collector) namedFiles(cmd simple) []Need {
	if len(cmd.args) == 0 || among(cmd.args[0].text, "echo printf ls test [ cd stat") {
		return nil
	}
	var files []Need
	for _, w := range cmd.args[1:] {
		if rest, ok := strings.CutPrefix(strings.Replace(w.text, "${HOME}", "$HOME", 1), "$HOME/"); ok && w.dynamic {
			w.text, w.home = "~/"+rest, true
		}
		// As in --file=x, if=x and curl's @x.
		if i := strings.LastIndexAny(w.text, "=@"); i >= 0 && !w.home {
			files = append(files, c.files(word{text: w.text[i+1:], home: strings.HasPrefix(w.text[i+1:], "~/")}, cmd.need.part)...)
		}
		files = append(files, c.files(w, cmd.need.part)...)
	}
	return files
}

// changedFiles returns the existing files that p plainly changes.
func (c *collector) changedFiles(p *part) (changed []Need) {
	for _, w := range p.targets {
		for _, n := range c.files(w, p) {
			if n.Class == Read {
				n.Action, n.Class = "edit", Edit
				changed = append(changed, n)
			}
		}
	}
	return changed
}

func (c *collector) files(w word, p *part) []Need {
	if w.text == "" || len(w.text) > maxPath || strings.Contains(w.text, "://") {
		return nil
	}
	paths, _ := c.paths(w)
	if w.glob {
		var matches []string
		for _, path := range paths {
			matches = append(matches, c.expand(path, p)...)
		}
		paths = matches
	}
	var files []Need
	for _, path := range paths {
		n, _ := resolvedNeed(Read, path)
		_, err := os.Lstat(n.Resource)
		if err == nil {
			files = append(files, n)
		}
		// A sentence that names no file is a message.
		if n.Action, n.Class = "edit", Edit; !p.readOnly && n.Resource != "" && (err == nil || !strings.Contains(filepath.Base(path), " ")) {
			files = append(files, n)
		}
	}
	return files
}

// expand lists the files that an absolute shell pattern matches. It makes p opaque if there are too many to look at.
func (c *collector) expand(pattern string, p *part) []string {
	dir, name := filepath.Split(pattern)
	dirs := []string{dir}
	if _, err := os.Stat(dir); err != nil && strings.ContainsAny(dir, "*?[") {
		dirs = c.expand(strings.TrimRight(dir, separator), p)
	}
	var matches []string
	for _, dir := range dirs {
		if !strings.ContainsAny(name, "*?[") {
			matches = append(matches, Absolute(dir, "", name))
			continue
		}
		if c.globbed > maxGlobbed {
			break
		}
		// The separator keeps a named pipe from being opened.
		entries, _ := os.ReadDir(dir + separator)
		c.globbed += len(entries) + 1
		for _, e := range entries {
			ok, err := filepath.Match(strings.ReplaceAll(name, "[!", "[^"), e.Name())
			if (ok || err != nil || strings.Contains(name, "[:")) && (name[0] == '.' || e.Name()[0] != '.') {
				matches = append(matches, Absolute(dir, "", e.Name()))
			}
		}
	}
	if c.globbed > maxGlobbed {
		p.opaque = true
		return nil
	}
	return matches
}
