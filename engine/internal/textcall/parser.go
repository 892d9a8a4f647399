package textcall

import (
	"encoding/json"
	"strings"

	"bulkhead/engine/internal/model"
)

const (
	// maxName is the most bytes that are read as the name of a tool or an argument.
	maxName = 200
	// maxNesting bounds forms within forms, and lists and objects within literals.
	maxNesting = 64
	space      = " \t\r\n"
)

// parser reads one run of calls. After a failure, pos is as far as it looked.
type parser struct {
	*reply
	pos, depth int
	calls      []model.Part
	// body is where the first opening tag ends.
	body int
	// ambiguous says that the text read so far could be something other than a call.
	ambiguous bool
	// attempted says that a call of a known tool was begun.
	attempted bool
}

// run reads the form f, and the tokens that a model ends its turn with.
func (p *parser) run(f form) error {
	p.ambiguous = f.ambiguous
	p.body = p.pos + len(f.open)
	if err := p.form(f); err != nil {
		return err
	}
	p.skipEndTokens()
	return nil
}

func (p *parser) form(f form) error {
	if p.depth == maxNesting {
		return errMalformed
	}
	p.depth++
	defer func() { p.depth-- }()
	p.pos += len(f.open)
	return f.parse(p, f)
}

// skipEndTokens also skips a closing tag whose opening one the model or the server left out.
func (p *parser) skipEndTokens() {
	for more := true; more; {
		more = p.acceptAfterSpace("</tool_call>", "<|call|>", "<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "</s>",
			"<｜end▁of▁sentence｜>", "<end_of_turn>", "<start_function_response>", "<|tool_response>",
			"<|end|>", "<|end_of_text|>", "<|END_OF_TURN_TOKEN|>", "<seed:eos>")
	}
}

func (p *parser) add(name string, args json.RawMessage) {
	p.attempted = p.attempted || p.known(name)
	p.calls = append(p.calls, model.Part{Kind: model.KindCall, Name: name, Args: args})
}

func (p *parser) rest() string { return p.text[p.pos:] }

func (p *parser) done() bool { return p.pos == len(p.text) }

func (p *parser) at(token string) bool { return strings.HasPrefix(p.rest(), token) }

func (p *parser) skipSpace() { p.pos = len(p.text) - len(strings.TrimLeft(p.rest(), space)) }

// accept skips token if it is next, and reports whether it was.
func (p *parser) accept(token string) bool {
	if !p.at(token) {
		return false
	}
	p.pos += len(token)
	return true
}

func (p *parser) acceptAny(tokens ...string) bool {
	for _, token := range tokens {
		if p.accept(token) {
			return true
		}
	}
	return false
}

// acceptAfterSpace skips space only if one of tokens follows it.
func (p *parser) acceptAfterSpace(tokens ...string) bool {
	start := p.pos
	p.skipSpace()
	if p.acceptAny(tokens...) {
		return true
	}
	p.pos = start
	return false
}

// expect skips space and then token, which must be there.
func (p *parser) expect(token string) error {
	p.skipSpace()
	if !p.accept(token) {
		return p.unexpected()
	}
	return nil
}

// unexpected is the error for whatever is next.
func (p *parser) unexpected() error {
	if p.done() {
		return errTruncated
	}
	return errMalformed
}

// until returns the text before the next token, and skips both.
func (p *parser) until(token string) (string, error) {
	before, _, found := strings.Cut(p.rest(), token)
	p.pos += len(before)
	if !found {
		return "", errTruncated
	}
	p.pos += len(token)
	return before, nil
}

// name reads the name of a tool or an argument, which may be empty.
func (p *parser) name() string {
	name := p.peekName()
	p.pos += len(name)
	return name
}

func (p *parser) peekName() string {
	rest := p.rest()
	n := 0
	for n < min(len(rest), maxName) && isNameByte(rest[n]) {
		n++
	}
	return rest[:n]
}

func isNameByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("_-.:/$", c) >= 0
}
