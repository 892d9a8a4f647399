package shell

import (
	"strconv"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// word is a word of a command, as far as it can be known without running anything.
type word struct {
	// text is the word without its quotes. An expansion stays as it was written.
	text string
	// source is the word as it was written.
	source string
	// known is how many bytes at the start of text are certain, where the rest is not.
	known int
	// dynamic marks a word that only running reveals, and glob one that matches file names.
	dynamic, glob bool
	// evaluates marks an expansion that can assign, or run the text of a variable, as arithmetic does.
	evaluates bool
	// home marks a leading ~ that the shell expands.
	home bool
	// appended marks the stand-in for the arguments that xargs adds.
	appended bool
	// node is the word as it was parsed. It is nil for a piece of a word.
	node *syntax.Word
}

// from returns the end of w, such as the value in --name=value.
func (w word) from(i int) word {
	w.text = w.text[min(i, len(w.text)):]
	w.source = w.text
	w.known = max(w.known-i, 0)
	w.home = false
	w.node = nil
	return w
}

func literal(text string) word { return word{text: text, source: Quote(text)} }

func (w word) certain() bool { return !w.dynamic && !w.glob }

// String returns the word with uniform quoting: all ways to quote one text come out the same, and no two texts do.
func (w word) String() string {
	if w.certain() && !w.home {
		return Quote(w.text)
	}
	return w.source
}

// Quote returns text as one bash word, in single quotes if it needs them.
func Quote(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=,+@%^~", r)
	}
	if text != "" && text[0] != '~' && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func join(words []word, format func(word) string) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = format(w)
	}
	return strings.Join(texts, " ")
}

func textOf(w word) string   { return w.text }
func sourceOf(w word) string { return w.source }

// source is the text of a script.
type source string

func (s source) between(from, to syntax.Pos) string {
	end := min(int(to.Offset()), len(s))
	return string(s[min(int(from.Offset()), end):end])
}

func (s source) of(n syntax.Node) string { return s.between(n.Pos(), n.End()) }

// wordBuilder gathers the parts of a word.
type wordBuilder struct {
	word
	script  source
	written strings.Builder
	value   strings.Builder
}

func (s source) word(w *syntax.Word) word {
	b := wordBuilder{script: s}
	if w == nil {
		return word{}
	}
	b.node = w
	for i, p := range w.Parts {
		if lit, ok := p.(*syntax.Lit); ok {
			b.unquoted(lit.Value, i == 0, i == len(w.Parts)-1)
		} else {
			b.part(p)
		}
	}
	return b.finish()
}

// document is the body of a here-document, in which a quoted delimiter turns off expansions.
func (s source) document(r *syntax.Redirect) word {
	b := wordBuilder{script: s}
	if r.Hdoc == nil {
		return word{}
	}
	if strings.ContainsAny(s.of(r.Word), `'"\`) {
		return literal(r.Hdoc.Lit())
	}
	b.quoted(r.Hdoc.Parts, "$`\\")
	return b.finish()
}

func (b *wordBuilder) finish() word {
	b.text, b.source = b.value.String(), b.written.String()
	return b.word
}

// markUncertain sets flag, and notes where the known part of the word ends.
func (b *wordBuilder) markUncertain(flag *bool) {
	if b.certain() {
		b.known = b.value.Len()
	}
	*flag = true
}

func (b *wordBuilder) unquoted(s string, first, last bool) {
	b.written.WriteString(s)
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && i+1 < len(s):
			i++
		case c == '*' || c == '?' || c == '[' && (!last || strings.Contains(s[i:], "]")):
			b.markUncertain(&b.glob)
		case c == '{' && (!last || strings.Contains(s[i:], ",") || strings.Contains(s[i:], "..")):
			b.markUncertain(&b.dynamic)
		case c == '~' && first && i == 0 && (s == "~" && last || strings.HasPrefix(s, "~/")):
			b.home = true
		case c == '~' && (first && i == 0 || i > 0 && (s[i-1] == '=' || s[i-1] == ':')):
			b.markUncertain(&b.dynamic)
		}
		b.value.WriteByte(s[i])
	}
}

func (b *wordBuilder) quoted(parts []syntax.WordPart, escapable string) {
	for _, p := range parts {
		lit, ok := p.(*syntax.Lit)
		if !ok {
			b.quotedPart(p)
			continue
		}
		b.written.WriteString(lit.Value)
		for i, s := 0, lit.Value; i < len(s); i++ {
			if s[i] == '\\' && i+1 < len(s) && strings.IndexByte(escapable, s[i+1]) >= 0 {
				i++
			}
			b.value.WriteByte(s[i])
		}
	}
}

// quotedPart is part within quotes, where the output of a substitution is neither split nor matched against files.
func (b *wordBuilder) quotedPart(p syntax.WordPart) {
	if subst, ok := p.(*syntax.CmdSubst); ok {
		if text, constant := b.script.constant(subst); constant {
			b.written.WriteString(b.script.of(p))
			b.value.WriteString(text)
			return
		}
	}
	b.part(p)
}

func (b *wordBuilder) part(p syntax.WordPart) {
	switch p := p.(type) {
	case *syntax.SglQuoted:
		if p.Dollar && strings.Contains(p.Value, `\`) {
			// Go's escapes are only close to bash's, so the decoded text is a guess.
			b.markUncertain(&b.dynamic)
			b.written.WriteString("$'" + p.Value + "'")
			b.value.WriteString(unescape(p.Value))
			return
		}
		b.written.WriteString("'" + p.Value + "'")
		b.value.WriteString(p.Value)
	case *syntax.DblQuoted:
		b.written.WriteByte('"')
		b.quoted(p.Parts, "$`\"\\")
		b.written.WriteByte('"')
	default:
		b.markUncertain(&b.dynamic)
		b.evaluates = b.evaluates || b.script.evaluates(p)
		b.written.WriteString(b.script.of(p))
		b.value.WriteString(b.script.of(p))
	}
}

func (s source) evaluates(p syntax.WordPart) bool {
	switch p := p.(type) {
	case *syntax.CmdSubst, *syntax.ProcSubst:
		return false
	case *syntax.ParamExp:
		return p.Param == nil || strings.Trim(s.of(p), "${}") != p.Param.Value
	}
	return true
}

func unescape(s string) string {
	var b strings.Builder
	for s != "" {
		r, _, rest, err := strconv.UnquoteChar(s, '\'')
		if err != nil {
			r, rest = rune(s[0]), s[1:]
		}
		b.WriteRune(r)
		s = rest
	}
	return b.String()
}

func (s source) assignments(assigns []*syntax.Assign) []word {
	words := make([]word, len(assigns))
	for i, a := range assigns {
		value := s.word(a.Value)
		switch {
		case a.Name == nil:
			words[i] = value
		case a.Index != nil || a.Array != nil || a.Append || !value.certain() || value.home:
			words[i] = word{text: s.of(a), source: s.of(a), dynamic: true, evaluates: true}
		case a.Naked:
			words[i] = literal(a.Name.Value)
		default:
			words[i] = word{text: a.Name.Value + "=" + value.text, source: a.Name.Value + "=" + value.source}
		}
	}
	return words
}

func (s source) words(nodes []*syntax.Word) []word {
	words := make([]word, len(nodes))
	for i, w := range nodes {
		words[i] = s.word(w)
	}
	return words
}
