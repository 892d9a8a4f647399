package window

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/tool/alias"
)

// maxFiles bounds the list of edited files that goes with a summary.
const maxFiles = 60

// call is a call that succeeded, under our own names for its tool and its arguments.
type call struct {
	tool   string
	part   model.Part
	result string
}

// arguments are those that this package reads, of whichever tool.
type arguments struct{ Path, Input, Plan, Name, Description, Question string }

func (c *call) arguments() (args arguments) {
	_ = json.Unmarshal(alias.Arguments(c.part.Name, c.tool, note.Unescape(c.part.Args)), &args) // what does not decode stays empty
	return args
}

// withCalls yields each entry, and with it the call that it answers if it is the result of a success.
func withCalls(entries []*history.Entry) iter.Seq2[*history.Entry, *call] {
	return func(yield func(*history.Entry, *call) bool) {
		parts := map[string]model.Part{}
		for _, e := range entries {
			for _, p := range e.Calls() {
				parts[p.CallID] = p
			}
			var c *call
			if result := e.Parts[0]; isResult(e) && !result.IsError {
				c = &call{tool: cmp.Or(e.Tool, result.Name), part: parts[result.CallID], result: model.JoinText(result.Content)}
			}
			if !yield(e, c) {
				return
			}
		}
	}
}

// editedFiles lists the paths that the file tools changed, the latest last.
func editedFiles(entries []*history.Entry) (paths []string) {
	for _, c := range withCalls(entries) {
		if c == nil {
			continue
		}
		for _, path := range c.edited() {
			paths = slices.DeleteFunc(paths, func(other string) bool { return other == path })
			paths = append(paths, path)
			paths = paths[max(len(paths)-maxFiles, 0):]
		}
	}
	return paths
}

func (c *call) edited() (paths []string) {
	switch c.tool {
	case "write", "edit":
		if path := c.arguments().Path; path != "" {
			paths = append(paths, path)
		}
	case "apply_patch":
		for line := range strings.Lines(c.arguments().Input) {
			if header, path, ok := strings.Cut(line, ": "); ok && strings.HasPrefix(header, "*** ") {
				paths = append(paths, strings.TrimSpace(path))
			}
		}
	}
	return paths
}
