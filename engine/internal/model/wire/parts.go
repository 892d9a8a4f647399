package wire

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/internal/wellformed"
)

// parts returns what turn i says, in a form that any API takes: nothing empty, ids and names that fit, and results
// first, in the order of their calls.
func (h *history) parts(i int) []model.Part {
	t := h.turns[i]
	if t.Role == model.Assistant {
		parts := h.assistantParts(t)
		t.Reasoned = parts[0].Kind == model.KindReasoning
		return parts
	}
	var calls []model.Part
	if i > 0 && !h.toolless {
		calls = slices.DeleteFunc(h.assistantParts(h.turns[i-1]), func(p model.Part) bool { return p.Kind != model.KindCall })
	}
	var results, rest []model.Part
	dropped := t.dropped
	for _, m := range t.messages {
		for _, p := range m.Parts {
			if p.Kind != model.KindResult {
				rest = append(rest, h.content([]model.Part{p}, &dropped)...)
				continue
			}
			p.Content = h.content(p.Content, &dropped)
			if len(p.Content) == 0 {
				p.Content = []model.Part{model.Text("(no output)")}
			}
			if h.toolless {
				rest = append(append(rest, model.Text(resultHeading(&p))), p.Content...)
				continue
			}
			p.CallID, p.Name = h.rules.CallID(p.CallID), toolName(p.Name)
			if h.textResults {
				text, media := Split(&p)
				p.Content, rest = []model.Part{model.Text(text)}, append(rest, media...)
			}
			results = append(results, p)
		}
	}
	t.Results = len(results) > 0
	if len(results)+len(rest) == 0 {
		return []model.Part{model.Text("(empty message)")}
	}
	return append(inOrder(results, calls), rest...)
}

func resultHeading(p *model.Part) string {
	if p.IsError {
		return fmt.Sprintf("[The call of %s failed:]", cmp.Or(p.Name, "a tool"))
	}
	return fmt.Sprintf("[Result of %s:]", cmp.Or(p.Name, "a tool"))
}

// inOrder sorts results by their calls, and gives each the name, the arguments and the opaque data of its call.
func inOrder(results, calls []model.Part) []model.Part {
	position := make(map[string]int, len(calls))
	for i := range calls {
		position[calls[i].CallID] = i
	}
	for i := range results {
		if at, ok := position[results[i].CallID]; ok {
			results[i].Name, results[i].Args, results[i].Opaque = calls[at].Name, calls[at].Args, calls[at].Opaque
		}
	}
	slices.SortStableFunc(results, func(a, b model.Part) int { return position[a.CallID] - position[b.CallID] })
	return results
}

// content returns the text and media among parts, with a description for media that is not sent.
func (h *history) content(parts []model.Part, dropped *int) []model.Part {
	var out []model.Part
	for _, p := range parts {
		switch {
		case p.Kind == model.KindText && strings.TrimSpace(p.Text) != "":
			out = append(out, p)
		case p.Kind != model.KindMedia:
		case h.unreadable(&p) != "":
			out = append(out, model.Describe(p, h.unreadable(&p)))
		case *dropped > 0:
			*dropped--
			out = append(out, model.Describe(p, "the conversation holds more attachments than one request may"))
		default:
			out = append(out, p)
		}
	}
	return out
}

func (h *history) assistantParts(t *Turn) []model.Part {
	var parts []model.Part
	for _, m := range t.messages {
		for _, p := range m.Parts {
			if !h.own(m) {
				p.Opaque = nil
			}
			if p.Kind == model.KindCall && !isObject(p.Args) {
				p.Args = json.RawMessage("{}")
			}
			// Some APIs take arguments as JSON within a string, where Encode does not look.
			p.Args = wellformed.JSON(p.Args)
			switch {
			case p.Kind == model.KindCall && h.toolless:
				parts = append(parts, model.Text(fmt.Sprintf("[Called %s with %s]", p.Name, p.Args)))
			case p.Kind == model.KindCall:
				p.CallID, p.Name = h.rules.CallID(p.CallID), toolName(p.Name)
				parts = append(parts, p)
			case isContent(p), p.Kind == model.KindReasoning && len(p.Opaque) > 0:
				parts = append(parts, p)
			}
		}
		// Reasoning that led to nothing, as when a reply was cut, is refused by OpenAI and by Anthropic.
		for parts[len(parts)-1].Kind == model.KindReasoning {
			parts = parts[:len(parts)-1]
		}
	}
	return parts
}

// DataURL returns media as a data: URL.
func DataURL(p *model.Part) string {
	return "data:" + p.MIME + ";base64," + base64.StdEncoding.EncodeToString(p.Data)
}

// FileName returns a name for a PDF, which OpenAI demands.
func FileName(p *model.Part) string {
	name := p.Name[strings.LastIndexAny(p.Name, `/\`)+1:]
	if !strings.HasSuffix(name, ".pdf") {
		return "document.pdf"
	}
	return name
}

// Split returns the text and the media of a result, for an API that takes only text there.
func Split(result *model.Part) (text string, media []model.Part) {
	for _, p := range result.Content {
		if p.Kind == model.KindMedia {
			media = append(media, p)
		}
	}
	text = model.JoinText(result.Content)
	if len(media) > 0 {
		text = strings.TrimSpace(text + "\n[The attachments of this result follow.]")
		media = append([]model.Part{model.Text("Attachments from " + result.Name + ":")}, media...)
	}
	return text, media
}

// SplitResults is Split for a whole turn. Each result has its text in Text, and the rest begins with their media.
func SplitResults(parts []model.Part) (results, rest []model.Part) {
	for _, p := range parts {
		if p.Kind != model.KindResult {
			rest = append(rest, p)
			continue
		}
		var media []model.Part
		p.Text, media = Split(&p)
		results, rest = append(results, p), append(rest, media...)
	}
	return results, rest
}
