package window

import (
	"fmt"
	"strings"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/internal/textfmt"
)

// minSection is the least, in bytes, to which a transcript cuts one message, call or result.
const minSection = 300

type section struct{ heading, text string }

// transcript renders entries as plain text, which a provider takes even if it has just refused the messages themselves.
// Nothing is cut unless the whole would pass limit bytes, and then the longest sections are.
func transcript(entries []*history.Entry, limit int, withTools bool) string {
	var sections []section
	for _, e := range entries {
		sections = append(sections, sectionsOf(e, withTools)...)
	}
	lengths := make([]int, len(sections))
	for i, s := range sections {
		lengths[i] = len(s.text)
	}
	share := max(fairShare(lengths, limit), minSection)
	var b strings.Builder
	for _, s := range sections {
		fmt.Fprintf(&b, "[%s]\n%s\n\n", s.heading, textfmt.Clip(s.text, share))
	}
	// The headings and the marks of the cuts may take a quarter more.
	return textfmt.Clip(b.String(), limit+limit/4)
}

func sectionsOf(e *history.Entry, withTools bool) (sections []section) {
	if e.Summary || e.Pin != nil && (withTools || e.Pin.Kind == pinPrompt) {
		return []section{{"from an earlier compaction", e.Text()}}
	}
	for _, p := range e.Parts {
		switch {
		case p.Kind == model.KindText && (e.Prompt || e.Role == model.Assistant):
			sections = append(sections, section{string(e.Role), p.Text})
		case p.Kind == model.KindMedia:
			sections = append(sections, section{string(e.Role), describe(p)})
		case p.Kind == model.KindCall && withTools:
			sections = append(sections, section{"call " + p.Name, string(p.Args)})
		case p.Kind == model.KindResult && withTools:
			sections = append(sections, section{"result of " + p.Name, model.JoinText(p.Content)})
		}
	}
	return sections
}
