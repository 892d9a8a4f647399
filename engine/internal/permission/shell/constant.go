package shell

import (
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Models pass long text as "$(cat <<'END' … END)". Such a substitution only spells out a constant, so in double quotes it
// counts as that text.

// constantPrinters are the programs whose output is worked out.
const constantPrinters = "cat echo"

// constant returns what a substitution stands for, if that is the same whenever it runs.
func (s source) constant(subst *syntax.CmdSubst) (text string, ok bool) {
	if len(subst.Stmts) != 1 || !strings.HasPrefix(s.of(subst), "$(") {
		return "", false
	}
	stmt := subst.Stmts[0]
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || stmt.Background || len(call.Assigns) > 0 || len(call.Args) == 0 {
		return "", false
	}
	switch name := call.Args[0].Lit(); {
	case name == "cat" && len(call.Args) == 1 && len(stmt.Redirs) == 1:
		text, ok = s.constantDocument(stmt.Redirs[0], subst)
	case name == "echo" && len(stmt.Redirs) == 0:
		text, ok = s.echoed(call.Args[1:])
	}
	return strings.TrimRight(text, "\n"), ok
}

// constantDocument returns the body of a here-document that lies within subst and has nothing to expand.
func (s source) constantDocument(r *syntax.Redirect, subst *syntax.CmdSubst) (string, bool) {
	if r.Op != syntax.Hdoc || r.N != nil || r.Hdoc == nil || r.Hdoc.Pos().After(subst.Right) || r.Hdoc.Lit() == "" {
		return "", false
	}
	body := s.document(r).text
	// Within a substitution, bash also ends the document at a line such as "END)", which the parser takes for text.
	endsEarly := strings.Contains("\n"+body, "\n"+s.word(r.Word).text)
	if endsEarly || runtime.GOOS == "darwin" && !pairsUp(body) {
		return "", false
	}
	return body, true
}

// pairsUp reports whether the quotes and parentheses of each line come in plain pairs. The bash 3.2 of macOS finds the end
// of a substitution by pairing them, even inside a here-document, so with any others it may see different commands.
func pairsUp(text string) bool {
	const special = "'\"`()\\"
	closers := map[byte]byte{'\'': '\'', '"': '"', '`': '`', '(': ')'}
	for {
		start := strings.IndexAny(text, special)
		if start < 0 {
			return true
		}
		closer, opens := closers[text[start]]
		rest := text[start+1:]
		end := strings.IndexAny(rest, special+"#$\n")
		if !opens || end < 0 || rest[end] != closer {
			return false
		}
		text = rest[end+1:]
	}
}

// echoed returns what echo prints, unless shells differ on that or an argument is not plain text.
func (s source) echoed(args []*syntax.Word) (string, bool) {
	// Nested substitutions are left out, since each level would be worked out again for every level around it.
	if slices.ContainsFunc(args, func(w *syntax.Word) bool { return strings.ContainsAny(s.of(w), "$`") }) {
		return "", false
	}
	words := s.words(args)
	unclear := func(w word) bool { return !w.certain() || w.home || isOption(w) || strings.Contains(w.text, `\`) }
	return join(words, textOf), !slices.ContainsFunc(words, unclear)
}
