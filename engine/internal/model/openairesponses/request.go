// Package openairesponses speaks OpenAI's Responses API. Nothing is stored at the provider: reasoning comes back
// encrypted, and is sent again with the history.
package openairesponses

import (
	"encoding/json"
	"net/http"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
)

// minOutput is the lowest limit on output that the API takes.
const minOutput = 16

type dialect struct {
	target *wire.Target
	// Adapt sets these from a server's errors. For example, OpenAI refuses summaries unless the organization is verified.
	noSummary, noEffort, noInclude, noCacheKey, noLimit bool
}

// New returns the dialect for one conversation.
func New(t *wire.Target) wire.Dialect {
	// A model that is not in the catalog may well reason.
	return &dialect{target: t, noInclude: len(t.Info.Efforts) == 0 && !t.GuessedOutput}
}

func (d *dialect) Rules() wire.Rules {
	rules := wire.Rules{CallID: wire.PlainID, MaxBytes: 44 << 20, MaxMedia: 500}
	if d.target.Preset == "azure" {
		rules.MaxMedia = 50
	}
	return rules
}

func (d *dialect) Endpoint() (string, http.Header) {
	return d.target.URL("/responses", nil), d.target.Bearer()
}

func (d *dialect) Tool(t model.Tool) []byte {
	// Strict is on unless it is turned off, and would make every argument required.
	return wire.Encode(struct {
		Type        string          `json:"type"`
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
		Strict      bool            `json:"strict"`
	}{"function", t.Name, t.Description, t.Schema, false})
}

type item struct {
	Type      string          `json:"type"`
	ID        string          `json:"id,omitempty"`
	Role      model.Role      `json:"role,omitempty"`
	Status    string          `json:"status,omitempty"`
	Phase     string          `json:"phase,omitempty"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
	Output    json.RawMessage `json:"output,omitempty"`
	Summary   []content       `json:"summary,omitzero"`
	Encrypted string          `json:"encrypted_content,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
}

type content struct {
	Type        string          `json:"type"`
	Text        string          `json:"text,omitempty"`
	Annotations json.RawMessage `json:"annotations,omitempty"`
	ImageURL    string          `json:"image_url,omitempty"`
	Detail      string          `json:"detail,omitempty"`
	FileName    string          `json:"filename,omitempty"`
	FileData    string          `json:"file_data,omitempty"`
}

// opaque is what identifies an item that the model wrote.
type opaque struct {
	// Item ties reasoning to what followed it. The API refuses either without the other.
	Item      string `json:"item,omitempty"`
	Encrypted string `json:"encrypted,omitempty"`
	// Phase tells commentary from a final answer.
	Phase string `json:"phase,omitempty"`
}

func (d *dialect) Turn(role model.Role, parts []model.Part) []byte {
	var items []item
	for i, p := range parts {
		if p.Kind == model.KindResult {
			items = append(items, item{Type: "function_call_output", CallID: p.CallID, Output: output(p.Content)})
		} else if role == model.User {
			// Results come first, so all the rest is one message.
			items = append(items, item{Type: "message", Role: role, Content: wire.Encode(input(parts[i:]))})
			break
		} else if written, ok := written(&p); ok {
			items = append(items, written)
		}
	}
	return wire.Encode(items...)
}

// written returns the item for a part that the assistant wrote.
func written(p *model.Part) (item, bool) {
	kept := wire.Opaque[opaque](p)
	switch p.Kind {
	case model.KindCall:
		return item{Type: "function_call", ID: kept.Item, CallID: p.CallID, Name: p.Name, Arguments: string(p.Args)}, true
	case model.KindReasoning:
		summary := []content{}
		if p.Text != "" {
			summary = append(summary, content{Type: "summary_text", Text: p.Text})
		}
		return item{Type: "reasoning", ID: kept.Item, Summary: summary, Encrypted: kept.Encrypted}, kept.Encrypted != ""
	default:
		// The form in which the API writes a message needs its id. Without one, plain text is the form to use.
		message := item{Type: "message", ID: kept.Item, Role: model.Assistant, Phase: kept.Phase, Content: wire.Encode(p.Text)}
		if message.ID != "" {
			text := content{Type: "output_text", Text: p.Text, Annotations: json.RawMessage("[]")}
			message.Status, message.Content = "completed", wire.Encode([]content{text})
		}
		return message, true
	}
}

// output is a plain string where it can be, which is all that some compatible servers take.
func output(parts []model.Part) json.RawMessage {
	for _, p := range parts {
		if p.Kind == model.KindMedia {
			return wire.Encode(input(parts))
		}
	}
	return wire.Encode(model.JoinText(parts))
}

func input(parts []model.Part) []content {
	list := make([]content, len(parts))
	for i, p := range parts {
		switch {
		case p.Kind == model.KindText:
			list[i] = content{Type: "input_text", Text: p.Text}
		case p.MIME == model.PDF:
			list[i] = content{Type: "input_file", FileName: wire.FileName(&p), FileData: wire.DataURL(&p)}
		default:
			list[i] = content{Type: "input_image", ImageURL: wire.DataURL(&p), Detail: "auto"}
		}
	}
	return list
}

type head struct {
	Model     string   `json:"model"`
	Stream    bool     `json:"stream"`
	Store     bool     `json:"store"`
	Include   []string `json:"include,omitempty"`
	CacheKey  string   `json:"prompt_cache_key,omitempty"`
	MaxOutput int      `json:"max_output_tokens,omitempty"`
	Reasoning struct {
		Effort  string `json:"effort,omitempty"`
		Summary string `json:"summary,omitempty"`
	} `json:"reasoning,omitzero"`
	Instructions string `json:"instructions,omitempty"`
}

func (d *dialect) Body(r *wire.Request) wire.Body {
	h := head{Model: d.target.Model, Stream: true, Instructions: r.System}
	if !d.noInclude {
		h.Include = []string{"reasoning.encrypted_content"}
	}
	if !d.noCacheKey && d.target.Session != "" {
		h.CacheKey = wire.Digest(d.target.Session, 32)
	}
	if r.Limited && !d.noLimit {
		h.MaxOutput = max(r.MaxOutput, minOutput)
	}
	if !d.noEffort {
		h.Reasoning.Effort = r.Effort
	}
	if !d.noSummary && len(d.target.Info.Efforts) > 0 {
		h.Reasoning.Summary = "auto"
	}
	return wire.Open(h).List(`"tools":[`, r.Tools, `]`).Text(`,"input":[`).Turns(r.Turns, false).Text("]}")
}

func (d *dialect) Adapt(complaint string) bool {
	return wire.ApplyFirst(complaint,
		wire.When(&d.noSummary, "reasoning summar", "reasoning.summary"),
		wire.When(&d.noEffort, "effort", "supported values are: 'low'", "supported values are: 'none'"),
		wire.When(&d.noInclude, "encrypted content is not supported", "'include'"),
		wire.When(&d.noCacheKey, "prompt_cache_key"),
		wire.When(&d.noLimit, "max_output_tokens"),
	)
}
