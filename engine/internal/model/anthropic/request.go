// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
)

// minBudget is the smallest budget for thinking that the API takes.
const minBudget = 1024

type dialect struct {
	target *wire.Target
	// budgeted is for models that predate adaptive thinking.
	budgeted bool
	// Adapt sets the fields below from a server's errors. switched says that it has already flipped budgeted once.
	noDisplay, noCache, switched bool
}

// New returns the dialect for one conversation.
func New(t *wire.Target) wire.Dialect {
	return &dialect{target: t, budgeted: t.Budgeted || strings.Contains(t.Model, "opus-4-5")}
}

func (d *dialect) Rules() wire.Rules {
	return wire.Rules{CallID: wire.PlainID, MaxBytes: 28 << 20, MaxMedia: 100}
}

func (d *dialect) Endpoint() (string, http.Header) {
	header := http.Header{"Anthropic-Version": {"2023-06-01"}}
	if d.target.APIKey != "" {
		header.Set("X-Api-Key", d.target.APIKey)
	}
	return d.target.URL("/v1/messages", nil), header
}

func (d *dialect) Tool(t model.Tool) []byte {
	return wire.Encode(struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		InputSchema json.RawMessage `json:"input_schema"`
	}{t.Name, t.Description, t.Schema})
}

type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	// Thinking is sent even when it is empty, as it is when the model's thoughts are hidden.
	Thinking  *string         `json:"thinking,omitempty"`
	Signature string          `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Content   []block         `json:"content,omitempty"`
	Source    *source         `json:"source,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// opaque goes with reasoning: the signature of its text, or the data that stands in for it.
type opaque struct {
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

func (d *dialect) Turn(role model.Role, parts []model.Part) []byte {
	return wire.Encode(struct {
		Role    model.Role `json:"role"`
		Content []block    `json:"content"` // last, for wire.Body.Turns
	}{role, blocks(parts)})
}

func blocks(parts []model.Part) []block {
	var out, after []block
	for _, p := range parts {
		if p.Kind != model.KindResult {
			out, after = append(out, after...), nil
		}
		switch p.Kind {
		case model.KindText:
			out = append(out, block{Type: "text", Text: p.Text})
		case model.KindMedia:
			b := block{Type: "image", Source: &source{"base64", p.MIME, p.Data}}
			if p.MIME == model.PDF {
				b.Type = "document"
			}
			out = append(out, b)
		case model.KindReasoning:
			if kept := wire.Opaque[opaque](&p); kept.Redacted != "" {
				out = append(out, block{Type: "redacted_thinking", Data: kept.Redacted})
			} else if kept.Signature != "" {
				out = append(out, block{Type: "thinking", Thinking: &p.Text, Signature: kept.Signature})
			}
		case model.KindCall:
			out = append(out, block{Type: "tool_use", ID: p.CallID, Name: p.Name, Input: p.Args})
		case model.KindResult:
			if p.IsError {
				// An error may hold only text.
				text, media := wire.Split(&p)
				p.Content, after = []model.Part{model.Text(text)}, append(after, blocks(media)...)
			}
			out = append(out, block{Type: "tool_result", ToolUseID: p.CallID, IsError: p.IsError, Content: blocks(p.Content)})
		}
	}
	return append(out, after...)
}

type head struct {
	Model     string `json:"model"`
	Stream    bool   `json:"stream"`
	MaxTokens int    `json:"max_tokens"`
	Thinking  struct {
		Type    string `json:"type"`
		Budget  int    `json:"budget_tokens,omitempty"`
		Display string `json:"display,omitempty"`
	} `json:"thinking,omitzero"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
}

func (d *dialect) Body(r *wire.Request) wire.Body {
	h := head{Model: d.target.Model, Stream: true, MaxTokens: r.MaxOutput}
	if !d.budgeted && len(d.target.Info.Efforts) > 0 {
		h.Thinking.Type, h.OutputConfig.Effort = "adaptive", r.Effort
		if !d.noDisplay {
			h.Thinking.Display = "summarized"
		}
	} else if budget := wire.Budget(r.Effort, r.MaxOutput); budget >= minBudget && mayThink(r.Turns) {
		h.Thinking.Type, h.Thinking.Budget = "enabled", budget
	}
	var system []byte
	if r.System != "" {
		system = wire.Encode(block{Type: "text", Text: r.System})
	}
	// The cache points after the tools and after the system prompt serve all sessions, and still hit after a compaction.
	end := "," + wire.CachePoint + "}]"
	if d.noCache {
		end = "}]"
	}
	unclosed := func(list []byte) []byte { return list[:max(len(list)-1, 0)] }
	return wire.Open(h).List(`"tools":[`, unclosed(r.Tools), end).List(`"system":[`, unclosed(system), end).
		Text(`,"messages":[`).Turns(r.Turns, !d.noCache).Text("]}")
}

// mayThink is false in a run of tool calls that began without thinking, as after a change of model or effort. With a
// budget, the API refuses to start thinking there.
func mayThink(turns []*wire.Turn) bool {
	for i, t := range slices.Backward(turns) {
		if t.Role == model.User && !t.Results {
			return i == len(turns)-1 || turns[i+1].Reasoned
		}
	}
	return false
}

func (d *dialect) Adapt(complaint string) bool {
	// Older models refuse adaptive thinking and newer ones refuse a budget, and both name it.
	if !d.switched && strings.Contains(complaint, "adaptive") && !strings.Contains(complaint, "display") {
		d.switched = true
		d.budgeted = !d.budgeted
		return true
	}
	return wire.ApplyFirst(complaint, wire.When(&d.noDisplay, "display"), wire.When(&d.noCache, "cache_control"))
}
