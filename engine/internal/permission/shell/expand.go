package shell

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"bulkhead/engine/internal/permission/fspath"
)

// Words are expanded only to find the files that a command would touch, and its other forms. Its Text is not expanded.

// These markers stand in an expanded word for text that is not known. Both match any run of characters, slashes
// included.
const (
	// unknown stands for one text, which could be any.
	unknown = "\uE000"
	// everyName stands for all texts that give the name of an existing file, as in what find prints.
	everyName = "\uE001"
)

// appended is the text of the stand-in for the arguments that xargs adds.
const appended = "…"

// maxGlobbed bounds the folder entries that the patterns of one command look at, and the words that it expands to.
const maxGlobbed = 10_000

func hasMarker(text string) bool { return strings.ContainsAny(text, unknown+everyName) }

// cleanPath cleans a path. It leaves alone one with a marker, which a ".." after it would remove.
func cleanPath(path string) string {
	if hasMarker(path) {
		return path
	}
	return filepath.Clean(path)
}

// expansion is one possible result of expanding a command's words, in one folder.
type expansion struct {
	dir  string
	args []word
}

// path returns the absolute path of name, or one that starts with what is not known.
func (r expansion) path(name string) string {
	if strings.HasPrefix(name, unknown) {
		return name
	}
	return fspath.Absolute(r.dir, "", name)
}

// binding gives one value to each variable, and to the folder under the name PWD. It is an [expand.Environ].
type binding map[string]string

func (b binding) Get(name string) expand.Variable {
	value, ok := b[name]
	if name == "IFS" {
		return expand.Variable{}
	}
	if !ok {
		value = unknown
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func (binding) Each(func(string, expand.Variable) bool) {}

// bindings returns every combination of values of the variables that words use.
func (c *collector) bindings(words []word, in scope) []binding {
	choices := map[string][]string{"PWD": in.dirs, "HOME": in.valuesOf("HOME")}
	for _, w := range words {
		if !w.appended && in.isSupplied(w) {
			choices[in.placeholder] = in.supplied
		}
		if w.node == nil {
			continue
		}
		syntax.Walk(w.node, func(n syntax.Node) bool {
			if p, ok := n.(*syntax.ParamExp); ok && p.Param != nil && p.Param.Value != "PWD" {
				choices[p.Param.Value] = in.valuesOf(p.Param.Value)
			}
			return true
		})
	}
	all := []binding{{}}
	for _, name := range slices.Sorted(maps.Keys(choices)) {
		values := choices[name]
		usable := len(values) == 1
		if len(values) > 1 {
			usable = c.reserveWords(len(all) * len(values) * len(words))
		}
		if !usable {
			values = []string{unknown}
		}
		var next []binding
		for _, b := range all {
			for _, value := range values[1:] {
				other := maps.Clone(b)
				other[name] = value
				next = append(next, other)
			}
			b[name] = values[0]
		}
		all = append(all, next...)
	}
	return all
}

// reserveWords counts n more words against maxGlobbed, and reports whether there was room for them.
func (c *collector) reserveWords(n int) bool {
	if c.expanded+n > maxGlobbed {
		return false
	}
	c.expanded += n
	return true
}

// expansions returns every possible expansion of words.
func (c *collector) expansions(words []word, in scope) []expansion {
	var all []expansion
	for _, b := range c.bindings(words, in) {
		r := expansion{dir: b["PWD"]}
		for _, w := range words {
			for _, text := range c.fields(w, b, in) {
				if !w.appended && in.isSupplied(w) {
					text = strings.ReplaceAll(text, in.placeholder, b[in.placeholder])
				}
				r.args = append(r.args, word{text: text, source: text})
			}
		}
		all = append(all, r)
	}
	return all
}

// values returns every text that one of words may expand to.
func (c *collector) values(words []word, in scope) []string {
	var values []string
	for _, r := range c.expansions(words, in) {
		for _, w := range r.args {
			values = append(values, w.text)
		}
	}
	return truncate(union(values, nil), maxGlobbed)
}

func (c *collector) fields(w word, b binding, in scope) []string {
	switch {
	case w.appended:
		return in.supplied
	case w.certain() && !w.home:
		return []string{w.text}
	case w.node == nil || len(w.source) > fspath.MaxLength:
		return []string{w.text[:w.known] + unknown}
	}
	return c.expandWord(w, c.expandConfig(b, in))
}

func (c *collector) expandWord(w word, config *expand.Config) []string {
	var fields []string
	for field, err := range expand.FieldsSeq(config, expandable(w.node)) {
		if errors.Is(err, fs.ErrNotExist) {
			// A pattern matches nothing in a folder that is yet to be made.
			config.ReadDir2 = nil
			return append(fields, c.expandWord(w, config)...)
		}
		usable := err == nil && len(field) <= fspath.MaxLength
		if usable {
			usable = c.reserveWords(1)
		}
		if !usable {
			return append(fields, w.text[:w.known]+unknown)
		}
		fields = append(fields, field)
	}
	return fields
}

// assignedValues returns the values that an assignment of node may give.
func (c *collector) assignedValues(node *syntax.Word, in scope) []string {
	w := in.word(node)
	if len(w.source) > fspath.MaxLength {
		return []string{unknown}
	}
	var values []string
	for _, b := range c.bindings([]word{w}, in) {
		value, err := expand.Literal(c.expandConfig(b, in), expandable(node))
		if err != nil || len(value) > fspath.MaxLength {
			value = unknown
		}
		values = append(values, value)
	}
	return union(values, nil)
}

func (c *collector) expandConfig(b binding, in scope) *expand.Config {
	// To the library, ~+ is the home folder of a user called +.
	b["HOME +"] = b["PWD"]
	return &expand.Config{
		Env: b, ReadDir2: c.readDir, GlobStar: c.globStar,
		CmdSubst: func(w io.Writer, subst *syntax.CmdSubst) error {
			printed := []string{unknown}
			usable := len(subst.Stmts) == 1
			if usable {
				usable = c.reserveWords(1)
			}
			if usable {
				printed = c.printed(subst.Stmts[0], in.withBinding(b))
			}
			_, err := io.WriteString(w, strings.Join(printed, "\n"))
			return err
		},
	}
}

func (c *collector) readDir(dir string) ([]fs.DirEntry, error) {
	if c.globbed > maxGlobbed {
		return nil, errors.New("too many files")
	}
	if hasMarker(dir) {
		return nil, nil
	}
	// The separator keeps a named pipe from being opened.
	entries, err := os.ReadDir(dir + fspath.Separator)
	c.globbed += len(entries) + 1
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return entries, err
}

// expandable returns w with unknown text in the place of the expansions that are not worked out.
func expandable(w *syntax.Word) *syntax.Word { return &syntax.Word{Parts: expandableParts(w.Parts)} }

func expandableParts(parts []syntax.WordPart) []syntax.WordPart {
	parts = slices.Clone(parts)
	for i, part := range parts {
		parts[i] = &syntax.Lit{Value: unknown}
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted, *syntax.CmdSubst:
			parts[i] = part
		case *syntax.DblQuoted:
			parts[i] = &syntax.DblQuoted{Parts: expandableParts(part.Parts)}
		case *syntax.ProcSubst:
			parts[i] = &syntax.Lit{Value: os.DevNull}
		case *syntax.ParamExp:
			if isPlainParameter(part) {
				parts[i] = &syntax.ParamExp{Param: part.Param, Exp: part.Exp}
			}
		}
	}
	return parts
}

// isPlainParameter reports whether p is $x or ${x[@]}, perhaps with a literal default or a literal pattern to take off.
func isPlainParameter(p *syntax.ParamExp) bool {
	if p.Param == nil || p.Excl || p.Length || p.Slice != nil || p.Repl != nil || p.Names != 0 {
		return false
	}
	index, ok := p.Index.(*syntax.Word)
	if p.Index != nil && (!ok || !among(index.Lit(), "@ *")) {
		return false
	}
	if p.Exp == nil {
		return true
	}
	return p.Exp.Word != nil && p.Exp.Word.Lit() != "" && among(p.Exp.Op.String(), ":- - % %% # ##")
}

func (c *collector) homeValue() string {
	if c.home == "" {
		return unknown
	}
	return c.home
}
