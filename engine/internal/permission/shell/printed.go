package shell

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/permission/fspath"
)

// What a few programs print can be told without running them. That gives the value of $(pwd), and the files that
// find hands to xargs.

const printers = "pwd which echo printf dirname basename realpath readlink mktemp git find ls grep egrep rg sort uniq head tail tr cat"

// printed returns the lines that a statement may print.
func (c *collector) printed(stmt *syntax.Stmt, in scope) []string {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		if len(cmd.Args) > 0 && among(cmd.Args[0].Lit(), printers) && !slices.ContainsFunc(stmt.Redirs, isInput) {
			return c.printedBy(in.words(cmd.Args), in)
		}
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			last := in
			last.input = func() []string { return c.printed(cmd.X, in) }
			return c.printed(cmd.Y, last)
		}
	}
	return []string{unknown}
}

func (c *collector) printedBy(args []word, in scope) []string {
	var lines []string
	for _, r := range c.expansions(args, in) {
		if len(r.args) > 0 {
			lines = append(lines, c.printedByExpansion(r, in)...)
		}
	}
	return truncate(lines, maxGlobbed)
}

func (c *collector) printedByExpansion(r expansion, in scope) []string {
	inv := parseInvocation(r.args)
	each := func(words []word, convert func(string) string) []string {
		lines := make([]string, len(words))
		for i, w := range words {
			lines[i] = convert(w.text)
		}
		return lines
	}
	listsFiles := inv.operands == searches && inv.has("-l --files")
	switch {
	case inv.name == "find":
		return findOutput(r.args[1:])
	case inv.name == "pwd":
		return []string{r.dir}
	case inv.name == "echo", inv.name == "which":
		return strings.Fields(join(inv.words, textOf))
	case inv.name == "printf" && len(inv.words) > 1 && among(inv.words[0].text, `%s %s\n %s\0`):
		return strings.Fields(join(inv.words[1:], textOf))
	case inv.name == "dirname" && !hasMarker(join(inv.words, textOf)):
		return each(inv.words, path.Dir)
	case inv.name == "basename" && len(inv.words) == 1:
		return each(inv.words, path.Base)
	case inv.name == "realpath", inv.name == "readlink" && inv.has("-f"):
		return each(inv.words, r.path)
	case inv.name == "mktemp" && len(inv.words) == 0 && !inv.has("-p --tmpdir"):
		made := filepath.Join(os.TempDir(), "tmp.XXXXXXXXXX")
		c.dirExists[made] = true
		return []string{made}
	case inv.name == "git rev-parse" && inv.has("--show-toplevel"):
		return []string{repositoryRoot(r.dir)}
	case inv.name == "ls" && len(inv.words) > 0 && !slices.ContainsFunc(each(inv.words, r.path), isFolder):
		return each(inv.words, func(name string) string { return name })
	case (listsFiles || inv.name == "git ls-files") && len(inv.targets()) > 0:
		return each(inv.targets(), pathspec)
	case listsFiles, inv.name == "git ls-files":
		return []string{"./" + unknown}
	case inv.name == "tr" && slices.ContainsFunc(inv.words, func(w word) bool { return !isLineEnd(w) }):
	case onlyFilters(inv.name, r.args[1:]) && !among(inv.name, "cut wc"):
		// The filter may drop any line. An unknown marker in each line makes it a guess.
		lines := slices.Clone(in.inputItems())
		for i, line := range lines {
			lines[i] = strings.ReplaceAll(line, everyName, unknown)
			if !hasMarker(line) {
				lines[i] += unknown
			}
		}
		return lines
	}
	return []string{unknown}
}

// isLineEnd reports whether w is how tr and xargs are told of the character that ends a name in a list.
func isLineEnd(w word) bool { return w.text == "\n" || among(w.text, `\n \0`) }

// pathspec returns a path with an unknown marker, which stands for some of the files that a path or a pattern covers.
func pathspec(name string) string {
	if strings.Contains(name, "*") {
		return "./" + withMarker(name, unknown)
	}
	if name == "." {
		return "./" + unknown
	}
	return name + unknown
}

func isFolder(path string) bool {
	info, err := os.Stat(fspath.ResolveOrClean(path))
	return err == nil && info.IsDir()
}

// repositoryRoot returns the top of the work tree that holds dir. One that is a whole file system counts as unknown.
func repositoryRoot(dir string) string {
	if hasMarker(dir) {
		return unknown
	}
	root := git.FindRoot(dir)
	if root == "" || filepath.Dir(root) == root {
		return unknown
	}
	return root
}

// withMarker replaces each * of a pattern with the marker wild. From any other special character on, the rest is unknown.
func withMarker(pattern, wild string) string {
	if i := strings.IndexAny(pattern, `?[\`); i >= 0 {
		pattern = pattern[:i] + unknown
	}
	return strings.ReplaceAll(pattern, "*", wild)
}

// findOutput returns what find acts on, given its arguments.
func findOutput(args []word) []string {
	for len(args) > 0 && among(args[0].text, "-H -L -P -E -x -s") {
		args = args[1:]
	}
	var roots []string
	for len(args) > 0 && !isOption(args[0]) && !among(args[0].text, "( !") {
		roots, args = append(roots, args[0].text), args[1:]
	}
	if len(roots) == 0 {
		roots = []string{"."}
	}
	names, wild := findNames(args)
	var lines []string
	for _, root := range roots {
		for _, name := range names {
			lines = append(lines, strings.TrimSuffix(root, "/")+"/"+wild+wild+"/"+withMarker(name, wild))
		}
		// A root that is a file has nothing below it, and is found itself.
		if wild == everyName && path.Base(root) != "." && fspath.MatchAnyName(names, path.Base(root)) {
			lines = append(lines, root)
		}
	}
	return lines
}

// findNames reads an expression of find. Each file that it finds matches one of names. wild is the marker everyName if it
// finds all such files, and unknown if it has further tests.
func findNames(args []word) (names []string, wild string) {
	wild = everyName
	name := "*"
	negated, pruned := false, false
	for i := 0; i < len(args); i++ {
		switch test := args[i].text; {
		case among(test, "-name -iname") && i+1 < len(args):
			i++
			if !negated {
				name = args[i].text
			}
		case among(test, findRunners):
			i += 1 + findCommandEnd(args[i+1:])
			pruned = false
		case among(test, "-o -or"):
			if !pruned {
				names = append(names, name)
			}
			name = "*"
			pruned = false
		case test == "-type":
			i++
		case among(test, "( ) -a -and -print -print0 -delete -depth"):
		case among(test, "! -not") && i+1 < len(args) && args[i+1].text == "(":
			return []string{"*"}, unknown
		default:
			// What is pruned before an -o is not acted on.
			wild = unknown
			pruned = test == "-prune"
		}
		negated = i < len(args) && among(args[i].text, "! -not")
	}
	return append(names, name), wild
}
