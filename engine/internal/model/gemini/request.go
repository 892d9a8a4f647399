// Package gemini speaks the generateContent API of Google's Gemini. It caches repeated prefixes by itself.
package gemini

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
)

// unsigned is Google's stand-in for the signature of a call that another model made.
const unsigned = "skip_thought_signature_validator"

type dialect struct {
	target *wire.Target
	// Adapt sets these from a server's errors.
	budgeted, noLimit bool
}

// New returns the dialect for one conversation.
func New(t *wire.Target) wire.Dialect { return &dialect{target: t, budgeted: t.Budgeted} }

func (d *dialect) Rules() wire.Rules {
	return wire.Rules{CallID: wire.PlainID, MaxBytes: 18 << 20, MaxMedia: 3000}
}

func (d *dialect) Endpoint() (string, http.Header) {
	header := http.Header{}
	if d.target.APIKey != "" {
		header.Set("X-Goog-Api-Key", d.target.APIKey)
	}
	path := "/models/" + strings.TrimPrefix(d.target.Model, "models/") + ":streamGenerateContent"
	// Vertex AI and gateways have a version in the base URL.
	if base, err := url.Parse(d.target.BaseURL); err != nil || !strings.Contains(base.Path, "/v1") {
		path = "/v1beta" + path
	}
	return d.target.URL(path, url.Values{"alt": {"sse"}}), header
}

func (d *dialect) Tool(t model.Tool) []byte {
	// The older field, parameters, has no way to say "any object".
	return wire.Encode(struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parametersJsonSchema"`
	}{t.Name, t.Description, t.Schema})
}

type content struct {
	Role  string `json:"role,omitempty"`
	Parts []part `json:"parts"`
}

type part struct {
	Text             wire.Piece        `json:"text,omitempty"`
	Thought          bool              `json:"thought,omitempty"`
	InlineData       *blob             `json:"inlineData,omitempty"`
	FunctionCall     *functionCall     `json:"functionCall,omitempty"`
	FunctionResponse *functionResponse `json:"functionResponse,omitempty"`
	Signature        string            `json:"thoughtSignature,omitempty"`
}

type blob struct {
	MIME string `json:"mimeType"`
	Data []byte `json:"data"`
}

type functionCall struct {
	ID   string          `json:"id,omitempty"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

type functionResponse struct {
	ID       string `json:"id,omitempty"`
	Name     string `json:"name"`
	Response struct {
		Output string `json:"output,omitempty"`
		Error  string `json:"error,omitempty"`
	} `json:"response"`
}

// opaque goes with text and calls.
type opaque struct {
	Signature string `json:"thoughtSignature,omitempty"`
	// Call is the id that Gemini gave a call. Without one, results are matched by their order.
	Call string `json:"call,omitempty"`
}

func (d *dialect) Turn(role model.Role, parts []model.Part) []byte {
	if role == model.Assistant {
		return wire.Encode(content{"model", written(parts)})
	}
	var results, rest []part
	answers, others := wire.SplitResults(parts)
	for _, p := range answers {
		result := &functionResponse{ID: wire.Opaque[opaque](&p).Call, Name: p.Name}
		if p.IsError {
			result.Response.Error = p.Text
		} else {
			result.Response.Output = p.Text
		}
		results = append(results, part{FunctionResponse: result})
	}
	for i := range others {
		rest = append(rest, said(&others[i]))
	}
	// The content that answers calls must have as many parts as there were calls.
	var contents []content
	for _, parts := range [][]part{results, rest} {
		if len(parts) > 0 {
			contents = append(contents, content{"user", parts})
		}
	}
	return wire.Encode(contents...)
}

func said(p *model.Part) part {
	if p.Kind == model.KindMedia {
		return part{InlineData: &blob{p.MIME, p.Data}}
	}
	return part{Text: wire.Piece(p.Text)}
}

// written returns the model's own parts. Its thoughts are only summaries and stay out: the signatures carry them.
func written(parts []model.Part) []part {
	var out []part
	first := true
	for _, p := range parts {
		kept := wire.Opaque[opaque](&p)
		switch p.Kind {
		case model.KindText:
			out = append(out, part{Text: wire.Piece(p.Text), Signature: kept.Signature})
		case model.KindCall:
			if first && kept.Signature == "" {
				kept.Signature = unsigned
			}
			out, first = append(out, part{FunctionCall: &functionCall{kept.Call, p.Name, p.Args}, Signature: kept.Signature}), false
		}
	}
	return out
}

type head struct {
	System content `json:"systemInstruction,omitzero"`
	Config struct {
		MaxOutput int `json:"maxOutputTokens,omitempty"`
		Thinking  struct {
			Include bool   `json:"includeThoughts"`
			Level   string `json:"thinkingLevel,omitempty"`
			Budget  int    `json:"thinkingBudget,omitempty"`
		} `json:"thinkingConfig,omitzero"`
	} `json:"generationConfig"`
}

func (d *dialect) Body(r *wire.Request) wire.Body {
	var h head
	if r.System != "" {
		h.System.Parts = []part{{Text: wire.Piece(r.System)}}
	}
	if r.Limited && !d.noLimit {
		h.Config.MaxOutput = r.MaxOutput
	}
	h.Config.Thinking.Include = len(d.target.Info.Efforts) > 0
	if d.budgeted {
		h.Config.Thinking.Budget = wire.Budget(r.Effort, r.MaxOutput)
	} else {
		h.Config.Thinking.Level = strings.ToUpper(r.Effort)
	}
	return wire.Open(h).List(`"tools":[{"functionDeclarations":[`, r.Tools, `]}]`).
		Text(`,"contents":[`).Turns(r.Turns, false).Text("]}")
}

func (d *dialect) Adapt(complaint string) bool {
	return wire.ApplyFirst(complaint,
		wire.When(&d.budgeted, "thinking level", "thinking_level"),
		wire.When(&d.noLimit, "maxoutputtokens", "max_output_tokens"),
	)
}
