// Package openaichat speaks OpenAI's Chat Completions API, as most hosted and local servers imitate it.
package openaichat

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
)

type dialect struct {
	target *wire.Target
	// mistral is for Mistral's models, whose templates are strict on ids and on the order of roles. A local one may
	// have any name, and is then known by its complaint.
	mistral bool
	// oneCall is for templates that refuse a message's second call, as Llama 3's do, or drop it, as gpt-oss's does. Each
	// call then goes in a message of its own, before its result.
	oneCall bool
	// cachePoints is for Anthropic's models behind OpenRouter, which cache only when asked.
	cachePoints bool
	// Adapt sets the fields below from a server's errors.
	noUsage, noEffort, noLimit, completionTokens bool
	// noReasoning is for OpenAI's later models, which take tools in this API only with reasoning turned off.
	noReasoning bool
	// alwaysThoughts is for models that want reasoning_content even on a message that another model wrote.
	alwaysThoughts bool
}

// New returns the dialect for one conversation.
func New(t *wire.Target) wire.Dialect {
	name := strings.ToLower(t.Model)
	return &dialect{
		target:           t,
		mistral:          t.Preset == "mistral" || strings.Contains(name, "stral") || strings.Contains(name, "mixtral"),
		oneCall:          t.OneCall,
		cachePoints:      t.Preset == "openrouter" && strings.Contains(name, "anthropic/"),
		noUsage:          t.Preset == "mistral",
		completionTokens: t.Preset == "openai" || t.Preset == "azure",
	}
}

func (d *dialect) Rules() wire.Rules {
	rules := wire.Rules{CallID: d.callID, MaxBytes: 18 << 20, MaxMedia: 50}
	switch d.target.Preset {
	case "groq":
		rules.MaxBytes, rules.MaxMedia = 4<<20, 3
	case "mistral":
		rules.MaxMedia = 8
	}
	return rules
}

// callID keeps an id if it can: some models, such as Kimi, depend on the form of their own.
func (d *dialect) callID(id string) string {
	switch {
	case d.mistral && (len(id) != 9 || wire.PlainID(id) != id || strings.ContainsAny(id, "_-")):
		return wire.Digest(id, 9)
	case id == "" || len(id) > 40:
		return "call_" + wire.Digest(id, 24)
	case strings.Contains(d.target.Model, "claude"):
		return wire.PlainID(id)
	}
	return id
}

func (d *dialect) Endpoint() (string, http.Header) {
	return d.target.URL("/chat/completions", nil), d.target.Bearer()
}

func (d *dialect) Tool(t model.Tool) []byte {
	type function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	}
	return wire.Encode(struct {
		Type     string   `json:"type"`
		Function function `json:"function"`
	}{"function", function{t.Name, t.Description, t.Schema}})
}

type message struct {
	Role             string          `json:"role"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails []detail        `json:"reasoning_details,omitempty"`
	ToolCalls        []call          `json:"tool_calls,omitempty"`
	Content          json.RawMessage `json:"content"` // last, for wire.Body.Turns
}

type call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type content struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
	File struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
	} `json:"file,omitzero"`
}

// opaque is what a server wants back.
type opaque struct {
	// Field names the field in which reasoning came.
	Field   string   `json:"field,omitempty"`
	Details []detail `json:"details,omitempty"`
	// Extra came with a call. Gemini's signature travels there.
	Extra json.RawMessage `json:"extra,omitempty"`
}

func (d *dialect) Turn(role model.Role, parts []model.Part) []byte {
	if role == model.Assistant {
		return wire.Encode(d.assistant(parts))
	}
	var messages []message
	results, rest := wire.SplitResults(parts)
	for _, p := range results {
		if d.oneCall && len(messages) > 0 {
			messages = append(messages, d.assistant([]model.Part{{Kind: model.KindCall, CallID: p.CallID, Name: p.Name, Args: p.Args, Opaque: p.Opaque}}))
		}
		messages = append(messages, message{Role: "tool", ToolCallID: p.CallID, Content: d.content(model.Text(p.Text))})
	}
	if len(rest) > 0 {
		if d.mistral && len(messages) > 0 {
			messages = append(messages, message{Role: "assistant", Content: wire.Encode("I have the results.")})
		}
		messages = append(messages, message{Role: "user", Content: d.content(rest...)})
	}
	return wire.Encode(messages...)
}

// content is a plain string where it can be, which is all that some servers take.
func (d *dialect) content(parts ...model.Part) json.RawMessage {
	list, texts := make([]content, len(parts)), []string{}
	for i, p := range parts {
		switch c := &list[i]; {
		case p.Kind == model.KindText:
			c.Type, c.Text = "text", p.Text
			texts = append(texts, p.Text)
		case p.MIME == model.PDF:
			c.Type, c.File.Name, c.File.Data = "file", wire.FileName(&p), wire.DataURL(&p)
		default:
			c.Type, c.ImageURL.URL = "image_url", wire.DataURL(&p)
		}
	}
	if len(texts) == len(parts) && !d.cachePoints {
		return wire.Encode(strings.Join(texts, "\n\n"))
	}
	return wire.Encode(list)
}

func (d *dialect) assistant(parts []model.Part) message {
	m := message{Role: "assistant"}
	var thoughts string
	for _, p := range parts {
		kept := wire.Opaque[opaque](&p)
		switch {
		case p.Kind == model.KindCall && d.oneCall && len(m.ToolCalls) > 0:
		case p.Kind == model.KindCall:
			c := call{ID: p.CallID, Type: "function", ExtraContent: kept.Extra}
			c.Function.Name, c.Function.Arguments = p.Name, string(p.Args)
			m.ToolCalls = append(m.ToolCalls, c)
		case len(kept.Details) > 0:
			m.ReasoningDetails = append(m.ReasoningDetails, kept.Details...)
		case kept.Field == "reasoning":
			m.Reasoning += p.Text
		case kept.Field == "reasoning_content":
			thoughts += p.Text
		}
	}
	if d.alwaysThoughts {
		// DeepSeek takes an empty field, and Kimi does not.
		thoughts = cmp.Or(thoughts, " ")
	}
	if thoughts != "" || d.target.Preset == "deepseek" {
		m.ReasoningContent = &thoughts
	}
	// Chat templates fail on a null content more often than servers refuse an empty one.
	if text := model.JoinText(parts); text != "" || !strings.Contains(d.target.Model, "claude") {
		m.Content = wire.Encode(text)
	}
	return m
}

type head struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
	MaxTokens           int    `json:"max_tokens,omitempty"`
	MaxCompletionTokens int    `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string `json:"reasoning_effort,omitempty"`
	Reasoning           struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
}

func (d *dialect) Body(r *wire.Request) wire.Body {
	h := head{Model: d.target.Model, Stream: true}
	h.StreamOptions.IncludeUsage = !d.noUsage
	switch {
	case !r.Limited || d.noLimit:
	case d.completionTokens:
		h.MaxCompletionTokens = r.MaxOutput
	default:
		h.MaxTokens = r.MaxOutput
	}
	switch {
	case d.noReasoning:
		h.ReasoningEffort = "none"
	case d.noEffort:
	case d.target.Preset == "openrouter":
		h.Reasoning.Effort = r.Effort
	default:
		h.ReasoningEffort = r.Effort
	}
	body := wire.Open(h).List(`"tools":[`, r.Tools, `]`).Text(`,"messages":[`)
	if r.System != "" {
		body = append(body, wire.Encode(message{Role: "system", Content: d.content(model.Text(r.System))})).Text(",")
	}
	return body.Turns(r.Turns, d.cachePoints).Text("]}")
}

func (d *dialect) Adapt(complaint string) bool {
	workarounds := []wire.Workaround{
		wire.When(&d.alwaysThoughts, "reasoning_content is missing", "thinking mode must be passed back"),
		wire.When(&d.mistral, "tool call ids should be alphanumeric", "roles must alternate"),
		wire.When(&d.oneCall, "only supports single tool-calls"),
	}
	if d.offersNone() {
		workarounds = append(workarounds, wire.When(&d.noReasoning, "set reasoning_effort to 'none'"))
	}
	workarounds = append(workarounds,
		wire.When(&d.noUsage, "stream_options"),
		wire.When(&d.noEffort, "effort"),
		wire.When(&d.completionTokens, "max_completion_tokens"),
		wire.When(&d.noLimit, "max_tokens", "max_completion_tokens"),
	)
	return wire.ApplyFirst(complaint, workarounds...)
}

// offersNone reports whether the effort "none" may be sent. It is false for a model that is known to always reason.
func (d *dialect) offersNone() bool {
	return d.target.Budgeted || slices.Contains(d.target.Info.Efforts, "none")
}
