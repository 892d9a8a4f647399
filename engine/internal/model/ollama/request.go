// Package ollama speaks Ollama's own chat API.
//
// Ollama also imitates the other APIs, but there a request cannot name a context size, the oldest messages are dropped
// without a word when they do not fit, and an error in mid stream is left out.
package ollama

import (
	"encoding/json"
	"net/http"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/openaichat"
	"bulkhead/engine/internal/model/wire"
)

// Dialect serves one conversation.
type Dialect struct {
	// Context is the size that the next request has the model run with. Ollama loads the model again if it differs.
	Context int

	target *wire.Target
	// chat encodes tools, whose form is the same in both APIs.
	chat wire.Dialect
	// Adapt sets noThink after an error that says that the model does not think, or the server is too old to take a
	// level.
	noThink bool
}

// New returns the dialect for one conversation.
func New(t *wire.Target) *Dialect { return &Dialect{target: t, chat: openaichat.New(t)} }

// Rules implements wire.Dialect.
func (d *Dialect) Rules() wire.Rules {
	return wire.Rules{CallID: wire.PlainID, MaxBytes: 18 << 20, MaxMedia: 50}
}

// Endpoint implements wire.Dialect.
func (d *Dialect) Endpoint() (string, http.Header) {
	return d.target.RootURL("/api/chat", nil), d.target.Bearer()
}

// Tool implements wire.Dialect.
func (d *Dialect) Tool(t model.Tool) []byte { return d.chat.Tool(t) }

type message struct {
	Role       string     `json:"role"`
	Content    wire.Piece `json:"content"`
	Thinking   wire.Piece `json:"thinking,omitempty"`
	Images     [][]byte   `json:"images,omitempty"`
	ToolCalls  []call     `json:"tool_calls,omitempty"`
	ToolName   string     `json:"tool_name,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type call struct {
	ID       string `json:"id"`
	Function struct {
		Index     int             `json:"index,omitempty"`
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// Turn implements wire.Dialect.
func (d *Dialect) Turn(role model.Role, parts []model.Part) []byte {
	var messages []message
	results, rest := wire.SplitResults(parts)
	for _, p := range results {
		messages = append(messages, message{Role: "tool", Content: wire.Piece(p.Text), ToolName: p.Name, ToolCallID: p.CallID})
	}
	if len(rest) > 0 {
		messages = append(messages, messageOf(role, rest))
	}
	return wire.Encode(messages...)
}

func messageOf(role model.Role, parts []model.Part) message {
	m := message{Role: string(role)}
	var texts []string
	for _, p := range parts {
		switch p.Kind {
		case model.KindReasoning:
			m.Thinking += wire.Piece(p.Text)
		case model.KindMedia:
			m.Images = append(m.Images, p.Data)
		case model.KindCall:
			c := call{ID: p.CallID}
			c.Function.Name, c.Function.Arguments = p.Name, p.Args
			m.ToolCalls = append(m.ToolCalls, c)
		default:
			texts = append(texts, p.Text)
		}
	}
	m.Content = wire.Piece(strings.Join(texts, "\n\n"))
	return m
}

type head struct {
	Model string `json:"model"`
	Think string `json:"think,omitempty"`
	// Truncate would drop the start of a long request, and Shift would do so during a long reply.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
	Options  struct {
		Context   int `json:"num_ctx"`
		MaxOutput int `json:"num_predict,omitempty"`
	} `json:"options"`
}

// Body implements wire.Dialect.
func (d *Dialect) Body(r *wire.Request) wire.Body {
	h := head{Model: d.target.Model}
	h.Options.Context = d.Context
	if r.Limited {
		h.Options.MaxOutput = r.MaxOutput
	}
	if !d.noThink {
		h.Think = r.Effort
	}
	body := wire.Open(h).List(`"tools":[`, r.Tools, `]`).Text(`,"messages":[`)
	if r.System != "" {
		body = append(body, wire.Encode(message{Role: "system", Content: wire.Piece(r.System)})).Text(",")
	}
	return body.Turns(r.Turns, false).Text("]}")
}

// Adapt implements wire.Dialect.
func (d *Dialect) Adapt(complaint string) bool {
	return wire.ApplyFirst(complaint, wire.When(&d.noThink, "think"))
}
