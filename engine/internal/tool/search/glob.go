package search

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bulkhead/engine/internal/tool"
)

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
	// The rest is not advertised. Models know Limit from other agents, and learn of IncludeIgnored from a result.
	Limit          int  `json:"limit"`
	IncludeIgnored bool `json:"include_ignored"`
}

func (s searcher) globTool() *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("glob",
			"Find files by name, newest first, skipping what git ignores. E.g. src/**/*.{ts,tsx}; a pattern without / matches at any depth.",
			`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"Folder; default the working one"}},"required":["pattern"]}`),
		Kind: tool.KindSearch, Parallel: true, Prepare: s.prepareGlob,
	}
}

func (s searcher) prepareGlob(_ context.Context, raw json.RawMessage) (*tool.Call, error) {
	args, err := tool.Decode[globArgs](raw)
	if err != nil {
		return nil, err
	}
	if err := checkPattern(args.Pattern); err != nil {
		return nil, err
	}
	// The plain start of a pattern is where the search really is, and so what must be judged.
	dir, pattern := splitBase(filepath.ToSlash(unescapeGlob(args.Pattern)))
	if args.Path != "" && !filepath.IsAbs(dir) && !strings.HasPrefix(dir, "~/") {
		dir = args.Path + "/" + dir
	}
	root, err := s.Resolve(cmp.Or(dir, "."))
	if err != nil {
		return nil, err
	}
	set, err := parseGlob(pattern)
	if err != nil {
		return nil, err
	}
	within := scope{filter: filter{globs: set}, includeIgnored: args.IncludeIgnored}
	return s.call("glob", "Find "+strings.TrimPrefix(pattern, "./"), root, within, func(ctx context.Context, w *walker) (string, bool) {
		return listMatches(ctx, w, resultLimit(args.Limit))
	}), nil
}

func splitBase(pattern string) (dir, rest string) {
	plain := pattern
	if i := strings.IndexAny(pattern, `*?[{\`); i >= 0 {
		plain = pattern[:i]
	}
	cut := strings.LastIndexByte(plain, '/') + 1
	if cut == 0 {
		return "", pattern
	}
	return pattern[:cut], "./" + pattern[cut:]
}

func listMatches(ctx context.Context, w *walker, limit int) (text string, foundAny bool) {
	type found struct {
		file
		modified time.Time
	}
	var newest []found
	trim := func() {
		slices.SortStableFunc(newest, func(a, b found) int { return b.modified.Compare(a.modified) })
		newest = newest[:min(len(newest), limit)]
	}
	total := 0
	for f := range w.files(ctx) {
		if info, err := os.Lstat(f.path); err == nil {
			total++
			newest = append(newest, found{f, info.ModTime()})
			if len(newest) == 2*maxResults {
				trim()
			}
		}
	}
	if total == 0 {
		return "No files match.\n", false
	}
	trim()
	var out strings.Builder
	for _, f := range newest {
		out.WriteString(w.name(f.file) + "\n")
	}
	if total > len(newest) {
		fmt.Fprintf(&out, "[The newest %d of %d. Narrow the pattern or the path.]\n", len(newest), total)
	}
	return out.String(), true
}
