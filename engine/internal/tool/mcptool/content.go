package mcptool

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/mcpsession"
)

// Result returns a tool's result as parts. It leaves out _meta, which is not for the model.
func Result(r *mcpsession.ToolResult) []model.Part {
	parts := Parts(r.Content)
	// A server is meant to repeat structured content as text, but may give a mere caption.
	repeated := slices.ContainsFunc(r.Content, func(c mcpsession.Content) bool {
		return c.Type == "text" && (len(c.Text) >= len(r.Structured)/2 || wraps(r.Structured, c.Text))
	})
	if len(r.Structured) > 0 && !repeated {
		parts = append(parts, model.Text(string(r.Structured)))
	}
	return parts
}

// wraps reports whether structured is an object with text as its only value.
func wraps(structured json.RawMessage, text string) bool {
	var members map[string]string
	err := json.Unmarshal(structured, &members)
	return err == nil && slices.Equal(slices.Collect(maps.Values(members)), []string{text})
}

// Parts returns content as text and media.
func Parts(content []mcpsession.Content) []model.Part {
	var parts []model.Part
	for _, c := range content {
		switch {
		case c.Type == "resource_link":
			parts = append(parts, model.Text(strings.TrimSpace(fmt.Sprintf("[resource %s] %s %s", c.URI, c.Name, c.Text))))
		case len(c.Data) > 0:
			parts = append(parts, model.Part{Kind: model.KindMedia, MIME: c.MIME, Data: c.Data, Name: c.URI})
		case c.Type == "resource":
			parts = append(parts, model.Text(fmt.Sprintf("[resource %s]\n%s", c.URI, c.Text)))
		case c.Text != "":
			parts = append(parts, model.Text(c.Text))
		}
	}
	return parts
}

// Progress returns a report as a line for the user.
func Progress(p mcpsession.Progress) string {
	done := fmt.Sprintf("%g", p.Done)
	if p.Total > 0 {
		done += fmt.Sprintf("/%g", p.Total)
	}
	return strings.TrimSpace(done+" "+p.Message) + "\n"
}
