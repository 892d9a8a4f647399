package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/internal/textfmt"
)

const (
	// A transcript has this many bytes of each prompt or reply, and of each call or result.
	transcriptText = 16 << 10
	transcriptTool = 1500
	// maxFiles bounds the list of the files touched.
	maxFiles = 60
)

// Transcript renders the older part as plain text of about limit bytes. Plain text, since it must be accepted by a
// provider that may just have refused the messages themselves. Without tools, it has only what was said.
func (c Cut) Transcript(limit int, tools bool) string {
	var b strings.Builder
	for _, e := range c.old {
		for _, p := range e.Parts {
			switch {
			case e.Summary:
				fmt.Fprintf(&b, "[earlier summary]\n%s\n\n", p.Text)
			case p.Kind == model.KindText && (e.Prompt || e.Role == model.Assistant):
				fmt.Fprintf(&b, "[%s]\n%s\n\n", e.Role, textfmt.Clip(p.Text, transcriptText))
			case p.Kind == model.KindMedia:
				fmt.Fprintf(&b, "%s\n\n", describe(p))
			case p.Kind == model.KindCall && tools:
				fmt.Fprintf(&b, "[call %s]\n%s\n\n", p.Name, textfmt.Clip(string(p.Args), transcriptTool))
			case p.Kind == model.KindResult && tools:
				fmt.Fprintf(&b, "[result of %s]\n%s\n\n", p.Name, textfmt.Clip(model.JoinText(p.Content), transcriptTool))
			}
		}
	}
	return textfmt.Clip(b.String(), limit)
}

// Files lists the paths that the older part's successful calls of the file tools changed, the latest last.
func (c Cut) Files() (paths []string) {
	calls := map[string]model.Part{}
	for _, e := range c.old {
		for _, p := range e.Parts {
			if p.Kind == model.KindCall {
				calls[p.CallID] = p
			} else if p.Kind == model.KindResult && !p.IsError {
				for _, path := range changedBy(calls[p.CallID]) {
					paths = append(slices.DeleteFunc(paths, func(other string) bool { return other == path }), path)
					paths = paths[max(len(paths)-maxFiles, 0):]
				}
			}
		}
	}
	return paths
}

func changedBy(call model.Part) (paths []string) {
	var args struct{ Path, Input string }
	switch _ = json.Unmarshal(call.Args, &args); call.Name { // what did not decode names no file
	case "write", "edit":
		if args.Path != "" {
			paths = append(paths, args.Path)
		}
	case "apply_patch":
		for line := range strings.Lines(args.Input) {
			if header, path, ok := strings.Cut(line, ": "); ok && strings.HasPrefix(header, "*** ") {
				paths = append(paths, strings.TrimSpace(path))
			}
		}
	}
	return paths
}
