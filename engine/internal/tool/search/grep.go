package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"bulkhead/engine/internal/tool"
)

const (
	// maxContext is the most lines shown on either side of a match.
	maxContext = 10
	// maxProgram bounds the instructions of a pattern, which repeats such as {1000} multiply.
	maxProgram = 10_000
	maxWorkers = 12
	// roomForNotes is kept free of matches, for the last line and what is said of skipped files.
	roomForNotes = 4096
)

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	IgnoreCase bool   `json:"ignore_case"`
	Context    int    `json:"context"`
	FilesOnly  bool   `json:"files_only"`
	// The rest is not advertised. Models know these options from other agents.
	Literal bool `json:"literal"`
	Count   bool `json:"count"`
	Limit   int  `json:"limit"`
	// The model learns of IncludeIgnored from a result that has skipped something.
	IncludeIgnored bool `json:"include_ignored"`
}

func (s searcher) grepTool() *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("grep",
			"Search file contents, line by line, with an RE2 regular expression. Gives path:line:text, skipping binary files and what git ignores. Prefer it to grep in a shell.",
			`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"File or folder; default the working one"},`+
				`"glob":{"type":"string","description":"Only such files, e.g. *.go, or !*_test.go"},"ignore_case":{"type":"boolean"},`+
				`"context":{"type":"integer","description":"Lines around each match"},"files_only":{"type":"boolean"}},"required":["pattern"]}`),
		Kind: tool.KindSearch, Parallel: true, Prepare: s.prepareGrep,
	}
}

// query is a checked search.
type query struct {
	prog        *syntax.Prog
	needles     []needle
	beyondASCII bool
	// escapedBar says that the pattern has \|, which means "or" to the grep command but not in RE2.
	escapedBar bool
	// note tells the model how its pattern was taken, if not as it would think.
	note    string
	context int
	// results is how many lines or files are shown, and limit how many matches are wanted of one file.
	results, limit int
	filesOnly      bool
	// count asks for the number of matching lines in each file.
	count bool
	scope scope
	// secrets are masked in a line before it is cut.
	secrets []string
}

func (s searcher) prepareGrep(_ context.Context, raw json.RawMessage) (*tool.Call, error) {
	args, err := tool.Decode[grepArgs](raw)
	if err != nil {
		return nil, err
	}
	q, err := newQuery(args)
	if err != nil {
		return nil, err
	}
	root, err := s.Resolve(cmp.Or(args.Path, "."))
	if err != nil {
		return nil, err
	}
	return s.call("grep", "Search for "+args.Pattern, root, q.scope, func(ctx context.Context, w *walker) (string, bool) {
		q.secrets = secretLines(s.MaskedValues())
		return q.run(ctx, w)
	}), nil
}

func newQuery(args grepArgs) (*query, error) {
	if err := checkPattern(args.Pattern); err != nil {
		return nil, err
	}
	q := &query{context: min(max(args.Context, 0), maxContext), results: resultLimit(args.Limit), filesOnly: args.FilesOnly, count: args.Count}
	q.scope = scope{includeIgnored: args.IncludeIgnored, onlyRegular: true}
	q.escapedBar = strings.Contains(args.Pattern, `\|`)
	switch {
	case q.count:
		q.context = 0
		q.limit = math.MaxInt
	case q.filesOnly:
		q.context = 0
		q.limit = 1
	default:
		q.limit = q.results + 1
	}
	if args.Glob != "" {
		if err := checkPattern(args.Glob); err != nil {
			return nil, err
		}
		var err error
		args.Glob, q.scope.exclude = strings.CutPrefix(args.Glob, "!")
		q.scope.globs, err = parseGlob(unescapeGlob(args.Glob))
		if err != nil {
			return nil, err
		}
	}
	if args.Literal {
		args.Pattern = regexp.QuoteMeta(args.Pattern)
		q.escapedBar = false
	}
	return q, q.compile(args.Pattern, args.IgnoreCase)
}

func (q *query) compile(pattern string, ignoreCase bool) error {
	flags := syntax.Perl
	if ignoreCase {
		flags |= syntax.FoldCase
	}
	re, err := syntax.Parse(pattern, flags)
	// A model that looks for "open(" means just that.
	if e, ok := errors.AsType[*syntax.Error](err); ok && !strings.ContainsAny(pattern, `\|`) &&
		slices.Contains([]syntax.ErrorCode{syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingBracket, syntax.ErrMissingRepeatArgument}, e.Code) {
		q.note = fmt.Sprintf("[The pattern is not a regular expression (%s), so it was taken as plain text.]\n", e.Code)
		re, err = syntax.Parse(pattern, flags|syntax.Literal)
	}
	if err != nil {
		return fmt.Errorf(`%w. The syntax is RE2: no lookaround or backreferences, and \ before a literal ( [ { . * + ?`, err)
	}
	if spansLines(re) {
		return errors.New("the pattern has a line end, but lines are matched one by one: search for one of them, with context")
	}
	re = re.Simplify()
	q.prog, err = syntax.Compile(re)
	if err != nil || len(q.prog.Inst) > maxProgram {
		return errors.New("the pattern is too complex: use smaller repeat counts")
	}
	q.needles = needlesOf(re)
	q.beyondASCII = utf8.RuneCountInString(pattern) < len(pattern)
	return nil
}

func spansLines(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && slices.Contains(re.Rune, '\n') || slices.ContainsFunc(re.Sub, spansLines)
}

// hit is a file with matches. order is its place in the walk.
type hit struct {
	file
	order, matches int
	lines          []line
}

// resultsIn returns how many results a file with matches gives.
func (q *query) resultsIn(h hit) int {
	if q.count {
		return 1
	}
	return h.matches
}

// run searches the files side by side. Files are handed out in order and each is searched to its end, so a search that
// stops early still gives the same first matches every time.
func (q *query) run(ctx context.Context, w *walker) (text string, found bool) {
	var (
		workers sync.WaitGroup
		mu      sync.Mutex // guards hits and total
		hits    []hit
		total   int
	)
	enough := func() bool {
		mu.Lock()
		defer mu.Unlock()
		return total > q.results
	}
	jobs := make(chan hit, 64)
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			s := newScanner(q)
			for h := range jobs {
				err := s.scan(ctx, h.path, q.beyondASCII || w.single)
				h.lines, h.matches = s.lines, s.found
				w.noteScan(h.file, s.limitations, err)
				if h.matches > 0 {
					mu.Lock()
					hits = append(hits, h)
					total += q.resultsIn(h)
					mu.Unlock()
				}
			}
		})
	}
	order := 0
	for f := range w.files(ctx) {
		if enough() {
			break
		}
		jobs <- hit{file: f, order: order}
		order++
	}
	close(jobs)
	workers.Wait()
	slices.SortFunc(hits, func(a, b hit) int { return a.order - b.order })
	switch {
	case order == 0 && q.scope.globs != nil:
		return "No file was searched: the glob, which is relative to the path, fits none that may be.\n", false
	case total == 0 && q.escapedBar:
		return `No matches. \| is a plain bar here: for alternatives write a|b.` + "\n", false
	}
	return q.note + q.report(w, hits), total > 0
}

// noteScan notes what kept a file from being searched whole.
func (w *walker) noteScan(f file, limited limitations, err error) {
	switch {
	case err != nil:
		w.skipped.add(unreadable, f, true)
	case limited.binary:
		w.skipped.add(notText, f, w.includesByName())
	case limited.cut:
		w.skipped.add(tooLarge, f, true)
	case limited.notUTF8:
		w.skipped.add(notUTF8, f, true)
	}
}

func (q *query) report(w *walker, hits []hit) string {
	if len(hits) == 0 {
		return "No matches.\n"
	}
	var out strings.Builder
	shown := 0
	for _, h := range hits {
		name := w.name(h.file)
		for i, l := range h.lines {
			if l.matches && shown == q.results || out.Len() > tool.MaxOutput-roomForNotes {
				return out.String() + fmt.Sprintf("[Only the first %d are shown. Narrow the pattern, path or glob.]\n", shown)
			}
			if q.context > 0 && out.Len() > 0 && (i == 0 || h.lines[i-1].number+1 < l.number) {
				out.WriteString("--\n")
			}
			switch {
			case q.count:
				fmt.Fprintf(&out, "%s:%d\n", name, h.matches)
			case q.filesOnly:
				out.WriteString(name + "\n")
			case l.matches:
				fmt.Fprintf(&out, "%s:%d:%s\n", name, l.number, l.text)
			default:
				fmt.Fprintf(&out, "%s-%d-%s\n", name, l.number, l.text)
			}
			if l.matches {
				shown++
			}
		}
	}
	return out.String()
}
