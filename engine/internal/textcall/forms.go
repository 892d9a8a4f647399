package textcall

import "strings"

// form is a way in which models write calls.
type form struct {
	open, close string
	// parse reads what follows open.
	parse func(*parser, form) error
	// ambiguous says that ordinary text can start in the same way, so that the form counts only with a known tool.
	ambiguous bool
}

// formStarts holds the first byte of every form.
const formStarts = "<[]{Aacft"

// forms lists the forms. The first whose opening fits is taken.
func forms() []form {
	section, harmony := (*parser).section, (*parser).harmony
	return []form{
		{open: "<tool_call>", close: "</tool_call>", parse: section}, // Hermes, Qwen, GLM, SmolLM
		{open: "<tool_calls>", close: "</tool_calls>", parse: section},
		{open: "<function_call>", close: "</function_call>", parse: section}, // Granite 20B
		{open: "<function_calls>", close: "</function_calls>", parse: section},
		{open: "<minimax:tool_call>", close: "</minimax:tool_call>", parse: section},
		{open: "<seed:tool_call>", close: "</seed:tool_call>", parse: section}, // Seed
		{open: "<longcat_tool_call>", close: "</longcat_tool_call>", parse: section},
		{open: "<TOOLCALL>", close: "</TOOLCALL>", parse: section}, // Nemotron
		{open: "<｜DSML｜function_calls>", close: "</｜DSML｜function_calls>", parse: section},
		{open: "<｜DSML｜tool_calls>", close: "</｜DSML｜tool_calls>", parse: section},
		{open: "<｜DSML｜calls>", close: "</｜DSML｜calls>", parse: section},
		{open: "<｜tool▁calls▁begin｜>", close: "<｜tool▁calls▁end｜>", parse: section}, // DeepSeek
		{open: "<｜tool▁call▁begin｜>", close: "<｜tool▁call▁end｜>", parse: section},
		{open: "<|tool_calls_section_begin|>", close: "<|tool_calls_section_end|>", parse: section}, // Kimi
		{open: "<|tool_call_begin|>", close: "<|tool_call_end|>", parse: section},
		{open: "<|tool_call_start|>", close: "<|tool_call_end|>", parse: section},     // LFM
		{open: "<|tool_call>", close: "<tool_call|>", parse: section},                 // Gemma
		{open: "<start_function_call>", close: "<end_function_call>", parse: section}, // FunctionGemma
		{open: "<|tool_call|>", close: "<|/tool_call|>", parse: section},              // Phi, and Granite without the closing tag
		{open: "<|START_ACTION|>", close: "<|END_ACTION|>", parse: section},           // Command
		{open: "<|python_tag|>", close: "<|eom_id|>", parse: section},                 // Llama
		{open: "<|python_start|>", close: "<|python_end|>", parse: section},
		{open: "[TOOL_CALLS]", close: "</s>", parse: section}, // Mistral
		{open: "<tools>", close: "</tools>", parse: section, ambiguous: true},
		{open: "<tool_use>", close: "</tool_use>", parse: section},
		{open: "functools", close: "<|end|>", parse: section, ambiguous: true}, // Phi

		{open: "<function=", close: "</function>", parse: (*parser).function}, // Qwen3-Coder, Llama
		{open: "<invoke name=", close: "</invoke>", parse: (*parser).invoke, ambiguous: true},
		{open: "<｜DSML｜invoke name=", close: "</｜DSML｜invoke>", parse: (*parser).invoke},

		// A server that drops gpt-oss's special tokens leaves the words between them.
		{open: "<|start|>assistant", close: "<|call|>", parse: harmony, ambiguous: true},
		{open: "<|channel|>", close: "<|call|>", parse: harmony, ambiguous: true},
		{open: "assistant", close: "<|call|>", parse: harmony, ambiguous: true},
		{open: "commentary", close: "<|call|>", parse: harmony, ambiguous: true},
		{open: recipient, close: "<|call|>", parse: harmony, ambiguous: true},

		{open: "]<]minimax[>[", parse: (*parser).unsupported},
		{open: "Action:", parse: (*parser).action, ambiguous: true},
		{open: "<", parse: (*parser).toolTag, ambiguous: true},
		{open: "{", parse: (*parser).bare, ambiguous: true},
		{open: "[", parse: (*parser).bare, ambiguous: true},
	}
}

// formAt returns the form that opens at the start of text.
func (r *reply) formAt(text string) (form, bool) {
	if text == "" || strings.IndexByte(formStarts, text[0]) < 0 {
		return form{}, false
	}
	for _, f := range r.forms {
		if strings.HasPrefix(text, f.open) {
			return f, true
		}
	}
	return form{}, false
}

// isBare reports whether the form has no marker of its own.
func (f form) isBare() bool { return len(f.open) <= 1 }

// section reads the calls between two markers. The closing one may be missing.
func (p *parser) section(f form) error {
	for first := true; ; first = false {
		end := p.pos
		p.skipSpace()
		if p.accept(f.close) {
			return nil
		}
		if !first && !p.atItem(f) {
			return p.endUnclosed(end)
		}
		if err := p.item(f); err != nil {
			return err
		}
		p.acceptAny(",", ";")
	}
}

// atItem reports whether another call within the section f starts here.
func (p *parser) atItem(f form) bool {
	inner, ok := p.formAt(p.rest())
	if ok && inner.close != "" && inner.open[0] == '<' {
		return inner.open != f.open
	}
	return p.at("{") || p.atPythonCall()
}

// endUnclosed ends a section that lacks its closing marker at the offset end. It fails if plain text follows on the
// same line.
func (p *parser) endUnclosed(end int) error {
	lineEnded := p.done() || strings.Contains(p.text[end:p.pos], "\n")
	if !lineEnded && !p.at("<") && !p.at("[TOOL_CALLS]") {
		return errMalformed
	}
	p.pos = end
	return nil
}

// item reads a call, or a list of calls, within the section f.
func (p *parser) item(f form) error {
	inner, ok := p.formAt(p.rest())
	switch {
	case ok && inner.close != "" && inner.open[0] == '<':
		return p.form(inner)
	case p.at("{") || p.at("["):
		return p.list()
	case p.at("```"):
		return p.fenced(p.list)
	}
	return p.named(f)
}

// list reads calls in JSON, or a list of calls in Python.
func (p *parser) list() error {
	start := p.pos
	if p.accept("[") {
		p.skipSpace()
		if p.peekName() != "" {
			return p.pythonList()
		}
	}
	p.pos = start
	return p.jsonCalls()
}

// bare reads calls that have no marker, of which f.open is the first byte.
func (p *parser) bare(f form) error {
	p.pos -= len(f.open)
	return p.list()
}

// named reads a call that starts with its tool's name.
func (p *parser) named(f form) error {
	const deepSeekSeparator = "<｜tool▁sep｜>"
	if p.accept("call:") {
		return p.gemmaCall()
	}
	p.accept("function" + deepSeekSeparator)
	name := withoutCallNumber(p.name())
	if name == "" {
		return p.unexpected()
	}
	if p.at("(") {
		return p.pythonArguments(name)
	}
	p.skipSpace()
	if p.accept("[CALL_ID]") {
		p.name()
	}
	p.acceptAny("[ARGS]", deepSeekSeparator, "<|tool_call_argument_begin|>")
	p.skipSpace()
	switch {
	case p.at("<arg_key>"):
		return p.keysAndValues(name, f)
	case p.at("{"):
		return p.jsonArguments(name)
	case p.at("```"):
		return p.fenced(func() error { return p.jsonArguments(name) })
	case p.at(f.close) && p.known(name):
		p.add(name, []byte("{}"))
		return nil
	}
	return p.unexpected()
}

// withoutCallNumber returns the name in Kimi's functions.name:0.
func withoutCallNumber(id string) string {
	id = strings.TrimPrefix(id, "functions.")
	name, numbered := strings.CutSuffix(strings.TrimRight(id, "0123456789"), ":")
	if !numbered {
		return id
	}
	return name
}

// fenced reads a body that a model put in a code block within its call.
func (p *parser) fenced(body func() error) error {
	p.accept("```")
	p.name() // the language
	p.skipSpace()
	if err := body(); err != nil {
		return err
	}
	p.acceptAfterSpace("```")
	return nil
}

// recipient comes before a tool's name in the header of a gpt-oss message.
const recipient = "to=functions."

// harmony reads a gpt-oss message that is addressed to a tool. The words of its header come in any order.
func (p *parser) harmony(f form) error {
	p.pos -= len(f.open)
	name := ""
	for !p.at("{") {
		switch {
		case p.accept(recipient):
			name = p.name()
			p.attempted = p.attempted || p.known(name)
			p.body = p.pos
		case p.acceptAny("<|channel|>", "<|constrain|>", "<|message|>"):
			// With its tokens the form is not ambiguous.
			p.ambiguous = p.ambiguous && name == ""
		case p.acceptAny("<|start|>", "assistant", "commentary", "analysis", "json", "code", " "):
		case name != "" && p.accept("\n"):
		default:
			return p.unexpected()
		}
	}
	if name == "" {
		return errNoName
	}
	return p.jsonArguments(name)
}

func (p *parser) unsupported(form) error { return errForm }

// action recognizes a step in the style of ReAct: "Action: name", and then "Action Input:".
func (p *parser) action(form) error {
	p.skipSpace()
	name := p.name()
	p.attempted = p.acceptAfterSpace("Action Input:") && p.known(name)
	p.body = p.pos - len("Input:")
	return errForm
}

// toolTag recognizes a tag that is named after a tool and has one for each argument, as Cline's prompts teach.
func (p *parser) toolTag(form) error {
	name := p.name()
	if p.accept(">") {
		p.body = p.pos
		p.skipSpace()
		p.attempted = p.acceptAny("<path>", "<file_path>", "<command>", "<pattern>", "<url>") && p.known(name)
	}
	return errForm
}
