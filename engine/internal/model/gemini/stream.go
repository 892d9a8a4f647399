package gemini

import (
	"cmp"
	"encoding/json"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
)

type chunk struct {
	// An array spares an allocation for every chunk. A chunk with no candidate has an empty one.
	Candidates [1]struct {
		Content       content `json:"content"`
		FinishReason  string  `json:"finishReason"`
		FinishMessage string  `json:"finishMessage"`
	} `json:"candidates"`
	Feedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage struct {
		Prompt     int `json:"promptTokenCount"`
		Cached     int `json:"cachedContentTokenCount"`
		Candidates int `json:"candidatesTokenCount"`
		Thoughts   int `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
	Error json.RawMessage `json:"error"`
}

type reader struct {
	reply *wire.Reply
	// last is the latest block, and signature one that waits for the text or call that will carry it.
	last      *wire.Block
	signature string
}

func (d *dialect) Reader(reply *wire.Reply) func([]byte) error {
	return (&reader{reply: reply}).event
}

// event never sets Done: the stream has no closing event, and usage may follow the finish reason.
func (r *reader) event(data []byte) error {
	if string(data) == "[DONE]" {
		return nil
	}
	var c chunk
	if err := wire.Decode(data, &c); err != nil {
		return err
	}
	if u := c.Usage; u.Prompt > 0 {
		r.reply.Usage = model.Usage{Input: max(u.Prompt-u.Cached, 0), CacheRead: u.Cached, Output: u.Candidates + u.Thoughts}
	}
	if wire.Present(c.Error) {
		return wire.ParseFault(data)
	}
	if c.Feedback.BlockReason != "" {
		r.reply.Stop = model.StopRefusal
	}
	candidate := &c.Candidates[0]
	for i := range candidate.Content.Parts {
		r.part(&candidate.Content.Parts[i])
	}
	switch reason := candidate.FinishReason; reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP":
		r.reply.Stop = model.StopEnd
	case "MAX_TOKENS", "CONTINUATION":
		r.reply.Stop = model.StopLength
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "OTHER":
		// The model wrote a malformed call, and a retry is likely to do better. The finish message is left out: it quotes
		// the call, and Fault.cause would match words in that quote.
		return &wire.Fault{Message: "the reply ended with " + reason}
	case "MISSING_THOUGHT_SIGNATURE":
		return &wire.Fault{Code: "invalid_argument", Message: strings.TrimSpace("a thought signature is missing. " + candidate.FinishMessage)}
	default:
		// All other finish reasons name a content policy.
		r.reply.Stop = model.StopRefusal
	}
	return nil
}

func (r *reader) part(p *part) {
	r.signature = cmp.Or(p.Signature, r.signature)
	kept := opaque{Signature: r.signature}
	switch {
	case p.FunctionCall != nil:
		r.last = r.reply.Open(model.KindCall)
		r.last.ID, r.last.Name, r.last.Whole = p.FunctionCall.ID, p.FunctionCall.Name, true
		r.last.Write(string(p.FunctionCall.Args))
		kept.Call = p.FunctionCall.ID
	case p.Thought:
		r.write(model.KindReasoning, p.Text)
		return
	case p.Text != "":
		r.write(model.KindText, p.Text)
	case r.last == nil || r.last.Kind() != model.KindText:
		return
	}
	if kept != (opaque{}) {
		r.last.Opaque, r.signature = wire.Encode(kept), ""
	}
}

func (r *reader) write(kind model.Kind, text wire.Piece) {
	if r.last == nil || r.last.Kind() != kind {
		r.last = r.reply.Open(kind)
	}
	r.last.Write(string(text))
}
