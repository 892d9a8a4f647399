package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
)

// notOpened are the programs that do not open the files that they name.
const notOpened = "echo printf ls test [ cd stat ssh-add"

// collectFiles records the files that the simple command cmd names, reads and changes, in every expansion of its words.
func (c *collector) collectFiles(cmd *Command, args []word, in scope) {
	if among(args[0].text, notOpened) {
		return
	}
	globbed := c.globbed
	expands := slices.ContainsFunc(args, func(w word) bool { return w.dynamic })
	for i, r := range c.expansions(args, in) {
		if len(r.args) == 0 {
			continue
		}
		if expands && args[0].certain() && i < maxWrappers {
			cmd.addForms(r.args)
		}
		if !in.remote {
			f := fileCollector{Command: cmd, inv: parseInvocation(r.args), expansion: r, start: r, dirExists: c.dirExists}
			f.collect()
		}
	}
	cmd.Opaque = cmd.Opaque || c.globbed > globbed && c.globbed > maxGlobbed
}

// fileCollector works out the files of one expansion of a command.
type fileCollector struct {
	*Command
	inv invocation
	// The embedded expansion has the folder that the program works in, after an option such as -C. start has the folder
	// that it starts in.
	expansion
	start     expansion
	dirExists map[string]bool
}

func (f *fileCollector) collect() {
	inv := &f.inv
	for _, dir := range inv.valuesIn(dirValue) {
		f.dir = cleanPath(f.path(dir.text))
	}
	f.addNamedFiles()
	if !f.ReadOnly {
		for _, out := range slices.Concat(inv.valuesIn(outValue), embeddedIn(*inv).outputs) {
			f.create(f.path(out.text))
		}
	}
	done := f.specialCases()
	if done {
		return
	}
	targets := inv.targets()
	switch {
	case inv.has(inv.changesWith), inv.operands == alters:
		f.addAll(Write, targets)
	case inv.operands == writes:
		for _, w := range targets {
			f.create(f.path(w.text))
		}
	case inv.operands == copies, inv.operands == moves:
		f.copy(targets)
	case inv.operands == searches && len(targets) == 0 && inv.isRecursive() && (!f.hasStdin || inv.name != "rg"):
		f.addAll(Read, []word{literal(".")})
	case inv.operands == reads, inv.operands == searches:
		f.addAll(Read, targets)
		f.showsFiles = len(targets) > 0 && !inv.isRecursive()
	}
}

// specialCases handles the programs whose use of files the table cannot express. It reports whether it has recorded all
// their files, so that the operands need no further look.
func (f *fileCollector) specialCases() bool {
	inv := &f.inv
	if strings.HasPrefix(inv.name, "git ") {
		return f.git()
	}
	switch inv.name {
	case "dd":
		for _, w := range inv.words {
			if name, ok := strings.CutPrefix(w.text, "of="); ok {
				f.create(f.path(name))
			}
		}
	case "find":
		for i, w := range f.args[:len(f.args)-1] {
			if among(w.text, "-fprint -fprint0 -fprintf -fls") {
				f.create(f.path(f.args[i+1].text))
			}
		}
	case "tar":
		for _, archive := range inv.valuesOf("-f") {
			if inv.has("-c") {
				f.create(f.start.path(archive.text))
			}
		}
		if inv.has("-x") && !inv.has("-O") {
			f.extract(inv.words)
		}
		return !inv.has("-c")
	case "unzip":
		if !inv.has("-l") && len(inv.words) > 0 {
			f.extract(inv.words[1:])
		}
	case "zip":
		f.createOperand(0)
	case "uniq", "split", "xxd":
		f.createOperand(1)
	case "curl", "wget", "mktemp":
		into := inv.valuesIn(intoValue)
		savesHere := inv.name == "curl" && inv.has("-O") || inv.name == "wget" && !inv.has("-O --spider")
		if savesHere && len(into) == 0 {
			f.createIn(f.dir)
		}
		for _, dir := range into {
			f.createIn(f.path(dir.text))
		}
	case "install":
		if inv.has("-d") {
			inv.operands = writes
		}
	case "rg":
		return inv.has("--files")
	case "rsync", "black", "rustfmt", "isort":
		return inv.has("-n")
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd":
		if inv.has("-c") {
			inv.operands = reads
		}
	}
	return false
}

func (f *fileCollector) git() bool {
	inv := &f.inv
	switch {
	case inv.has("-n --cached") && inv.operands != searches, inv.name == "git restore" && inv.has("-S") && !inv.has("-W"):
		return true
	case inv.name == "git reset" && inv.has("--hard"), inv.name == "git checkout" && inv.has("-f") && inv.dashes < 0,
		inv.name == "git switch" && inv.has("-f"):
		f.add(Write, repositoryRoot(f.dir), Access{Deep: true, Guess: true})
	case inv.name == "git clean" && len(inv.words) == 0:
		f.add(Write, f.dir, Access{Deep: true, Guess: true, filter: f.filter()})
	case inv.name == "git clone" && len(inv.words) > 1:
		f.createOperand(1)
	case inv.name == "git clone":
		f.createIn(f.dir)
	}
	// A word that names no file is a branch, unless it follows --.
	var paths []word
	for i, w := range inv.words {
		_, err := os.Lstat(fspath.ResolveOrClean(f.path(w.text)))
		isBranch := inv.name == "git checkout" && err != nil && (inv.dashes < 0 || i < inv.dashes)
		switch {
		case i < inv.skipped() || inv.operands == moves:
			paths = append(paths, w)
		case strings.HasPrefix(w.text, ":!") || strings.HasPrefix(w.text, ":^"):
			inv.options = append(inv.options, option{names: []string{"--exclude"}, role: notValue, values: []word{w.from(2)}})
		case strings.HasPrefix(w.text, ":/"):
			paths = append(paths, literal(repositoryRoot(f.dir)+w.text[1:]))
		case strings.Contains(w.text, "*"):
			paths = append(paths, literal("./"+withMarker(w.text, everyName)))
		case !isBranch:
			paths = append(paths, w)
		}
	}
	inv.words = paths
	return false
}

// extract notes that an archive is unpacked. Without the names of members, what it holds is not known.
func (f *fileCollector) extract(members []word) {
	if len(members) == 0 {
		f.createIn(f.dir)
		f.add(Write, f.dir, Access{Deep: true, Guess: true, filter: f.filter()})
	}
	for _, w := range members {
		f.add(Write, f.path(withMarker(w.text, unknown)), Access{Deep: true})
	}
}

func (f *fileCollector) addAll(op Op, names []word) {
	// Which files git tracks is not known, nor which a formatter is told to ignore.
	guess := f.inv.name == "git grep" || f.inv.formats != ""
	for _, w := range names {
		if w.text != "" && w.text != "-" {
			f.add(op, f.path(w.text), Access{Deep: f.inv.isRecursive(), filter: f.filter(), Guess: guess})
		}
	}
}

func (f *fileCollector) create(path string) {
	// A new file could go in any folder that is not known.
	if i := strings.IndexAny(path, unknown+everyName); i >= 0 && strings.Contains(path[i:], fspath.Separator) {
		path = path[:i] + unknown
	}
	f.add(Write, path, Access{})
}

func (f *fileCollector) createOperand(i int) {
	if i < len(f.inv.words) {
		f.create(f.path(f.inv.words[i].text))
	}
}

// createIn notes a new file of some name in dir.
func (f *fileCollector) createIn(dir string) { f.create(dir + fspath.Separator + "…") }

func (f *fileCollector) copy(operands []word) {
	inv := &f.inv
	into := inv.valuesIn(intoValue)
	isInto := len(into) > 0
	if !isInto && len(operands) == 1 && inv.name == "ln" {
		operands = append(slices.Clone(operands), literal("."))
	}
	if !isInto && len(operands) > 0 {
		operands, into = operands[:len(operands)-1], operands[len(operands)-1:]
	}
	if len(into) == 0 {
		return
	}
	destination := f.path(into[0].text)
	isInto = isInto || len(operands) > 1 || strings.HasSuffix(into[0].text, "/") || f.dirExists[cleanPath(destination)] || isFolder(destination)
	for _, w := range operands {
		source, target := f.path(w.text), destination
		takesContents := inv.has("-T") || inv.name == "rsync" && strings.HasSuffix(w.text, "/")
		switch {
		case inv.has("--parents"):
			target += fspath.Separator + filepath.FromSlash(w.text)
		case !takesContents && (isInto || inv.name == "rsync" && isFolder(source)):
			target += fspath.Separator + filepath.Base(w.text)
		}
		f.copyOne(source, target, isRemote(inv.name, w.text), isRemote(inv.name, into[0].text))
	}
}

func isRemote(program, name string) bool {
	host, _, ok := strings.Cut(name, ":")
	return ok && len(host) > 1 && !strings.Contains(host, "/") && among(program, "rsync scp sftp")
}

func (f *fileCollector) copyOne(source, target string, remoteSource, remoteTarget bool) {
	inv := &f.inv
	tree := Access{Deep: inv.isRecursive(), filter: f.filter()}
	// A hard link is a second name under which the file can be changed.
	takesSource := inv.operands == moves || inv.has("--remove-source-files") || among(inv.name, "ln link") && !inv.has("-s")
	if !remoteSource && !inv.has("-s") {
		f.add(Read, source, tree)
	}
	if !remoteSource && takesSource {
		f.add(Write, source, tree)
	}
	if remoteTarget {
		return
	}
	if inv.has("--delete") {
		f.add(Write, target, tree)
	}
	switch {
	case hasMarker(source) && !hasMarker(filepath.Dir(target)):
		// The source is recorded above. Of the copy, only the folder is known.
		f.create(filepath.Join(filepath.Dir(target), strings.ReplaceAll(filepath.Base(target), everyName, unknown)))
	case hasMarker(target) || !tree.Deep:
		f.create(target)
	case remoteSource:
		tree.Guess = true
		f.add(Write, target, tree)
	default:
		tree.source = fspath.ResolveOrClean(source)
		f.add(Write, target, tree)
	}
}

// fileTypes are the types of rg whose files all have the type's name in their extension.
const fileTypes = "go py js ts java json css html sql toml lua php swift"

func (f *fileCollector) filter() filter {
	inv := &f.inv
	if inv.formats != "" {
		return filter{only: fspath.ExpandBraces(inv.formats), not: []string{"node_modules"}, skipsHidden: true}
	}
	var result filter
	for _, w := range inv.valuesIn(notValue) {
		result.not = append(result.not, fspath.ExpandBraces(w.text)...)
	}
	for _, w := range inv.valuesIn(onlyValue) {
		if pattern, negated := strings.CutPrefix(w.text, "!"); negated {
			result.not = append(result.not, fspath.ExpandBraces(pattern)...)
		} else {
			result.only = append(result.only, fspath.ExpandBraces(pattern)...)
		}
	}
	if among(inv.name, "rg ag") {
		result.skipsHidden = !inv.has("--hidden -u") && len(result.only) == 0
		for _, w := range inv.valuesOf("-t") {
			extension := map[string]string{"rust": "rs", "ruby": "rb", "markdown": "md", "md": "md"}[w.text]
			if among(w.text, fileTypes) {
				extension = w.text
			}
			result.only = append(result.only, "*."+extension+"*")
		}
	}
	return result
}

// add records an access to path, which may contain markers.
func (f *fileCollector) add(op Op, path string, a Access) {
	if len(path) > fspath.MaxLength {
		return
	}
	if hasMarker(path) {
		f.addPattern(op, path, a)
		return
	}
	a.File, _ = ResolveFile(op, path)
	if a.File.Path == "" {
		return
	}
	if op == Write {
		f.Files = append(f.Files, a.File)
		if f.inv.name == "mkdir" || f.inv.operands == alters || f.inv.operands == moves {
			f.dirExists[filepath.Clean(path)] = f.inv.name == "mkdir"
		}
	}
	f.Accesses = append(f.Accesses, a)
}

// addPattern notes an access to what matches a pattern, below the folder with which the pattern starts.
func (f *fileCollector) addPattern(op Op, path string, a Access) {
	cut := strings.LastIndex(path[:strings.IndexAny(path, unknown+everyName+"*")], fspath.Separator) + 1
	folder, rest := path[:cut], filepath.ToSlash(path[cut:])
	a.Deep = true
	a.Guess = a.Guess || strings.Contains(rest, unknown)
	if strings.Contains(rest+"/", "/../") {
		folder, rest = "", unknown
		a.Guess = true
	}
	rest = strings.TrimRight(strings.ReplaceAll(rest+"/", "/./", "/"), "/")
	a.Pattern = strings.NewReplacer(unknown, "*", everyName, "*").Replace(rest)
	if folder == "" {
		a.File = File{Op: op}
		a.Anywhere = true
	} else {
		a.File, _ = ResolveFile(op, folder)
		a.Pattern = strings.TrimSuffix(filepath.ToSlash(a.File.Path), "/") + "/" + a.Pattern
	}
	f.Accesses = append(f.Accesses, a)
}

// addNamedFiles guesses from the arguments which files the command opens, whatever the program.
func (f *fileCollector) addNamedFiles() {
	inv := &f.inv
	args := f.args[1:]
	if inv.runsOperands() {
		// The command that it runs names its own.
		args = args[:len(args)-len(inv.targets())]
	}
	var keys, patterns []string
	for _, w := range inv.valuesIn(keyValue) {
		keys = append(keys, w.text)
		f.add(Read, f.path(w.text), Access{})
	}
	for _, w := range slices.Concat(inv.valuesIn(notValue), inv.valuesIn(dirValue)) {
		patterns = append(patterns, w.text)
	}
	for i, w := range args {
		if inv.name == "find" && i+1 < len(args) && args[i+1].text == "-prune" {
			continue
		}
		// As in --file=x, if=x, curl's @x and git's HEAD:x.
		names := []string{w.text, w.text[strings.LastIndexAny(w.text, "=@:")+1:]}
		if strings.Contains(w.text, "://") || slices.Contains(keys, names[1]) || slices.Contains(patterns, names[1]) || strings.HasPrefix(w.text, ":") {
			continue
		}
		for _, name := range slices.Compact(names) {
			for _, r := range slices.CompactFunc([]expansion{f.expansion, f.start}, func(a, b expansion) bool { return a.dir == b.dir }) {
				f.addNamedFile(r, name)
			}
		}
	}
}

func (f *fileCollector) addNamedFile(r expansion, name string) {
	if name == "" || len(name) > fspath.MaxLength {
		return
	}
	path := r.path(name)
	if !f.inv.inTable && strings.Contains(path, everyName) {
		f.add(Read, path, Access{})
	}
	if i := strings.IndexAny(path, unknown+everyName); i >= 0 {
		// Only the folder is known, so that is what the argument names.
		path = path[:strings.LastIndex(path[:i], fspath.Separator)+1]
	}
	if path == "" {
		return
	}
	n, _ := ResolveFile(Read, path)
	_, err := os.Lstat(n.Path)
	if err == nil {
		f.Files = append(f.Files, n)
	}
	// Text with spaces that names no existing file is taken for a message, as in git commit -m.
	if !f.ReadOnly && n.Path != "" && (err == nil || !strings.Contains(filepath.Base(path), " ")) {
		f.Files = append(f.Files, File{Op: Write, Path: n.Path, Named: n.Named})
	}
	// Of a program that is not in the table, a path that names no file yet is likely to be the output.
	if err != nil && !f.inv.inTable && !f.ReadOnly && looksLikeFile(name) && isFolder(filepath.Dir(path)) {
		f.add(Write, path, Access{Guess: true})
	}
}

// looksLikeFile reports whether name is more like a path than like a word, a pattern, a test's name or Go's ./...
func looksLikeFile(name string) bool {
	return strings.ContainsAny(name, "/.") && !strings.ContainsAny(name, " :*=") && !strings.HasSuffix(name, "...")
}
