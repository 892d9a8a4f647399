package textcall

import "strings"

// skipCode passes the inline code or the fenced block that opens at pos. A block is a problem if it is meant as a call.
func (s *scanner) skipCode() error {
	start := s.pos
	rest := s.text[start:]
	fence := rest[:len(rest)-len(strings.TrimLeft(rest, rest[:1]))]
	s.pos += len(fence)
	if fence[0] == '`' && s.skipInline(fence) || len(fence) < len("```") {
		return nil
	}
	info := firstLine(s.text[s.pos:])
	if strings.Contains(strings.TrimSpace(info), " ") && placementAfter(s.text[s.line:start]) != startsLine {
		return nil // a sentence mentions the backticks
	}
	s.pos += len(info)
	block := s.parser()
	s.skipBlock(fence)

	// Gemma's prompts ask for calls in blocks of these languages.
	language := strings.TrimSpace(info)
	labelled := language == "tool_code" || language == "tool_call"
	if !labelled && start > 0 {
		return nil
	}
	isCall := block.attemptsCall()
	s.reread += block.pos - start
	fillsReply := s.pos == len(s.text) || strings.TrimSpace(block.rest()) == fence
	if isCall && (labelled || fillsReply) {
		return errFenced
	}
	return nil
}

// skipInline passes inline code if the backticks that opened it come again on their line.
func (s *scanner) skipInline(backticks string) bool {
	for i := s.pos; i < len(s.text) && s.text[i] != '\n'; i++ {
		if strings.HasPrefix(s.text[i:], backticks) {
			s.pos = i + len(backticks)
			return true
		}
		s.reread++
	}
	return false
}

// skipBlock passes the lines up to the closing fence, and that.
func (s *scanner) skipBlock(fence string) {
	for line := range strings.Lines(s.text[s.pos:]) {
		content := strings.TrimLeft(line, " \t")
		after := strings.TrimLeft(content, fence[:1])
		// A model may open its call straight after the fence.
		closes := strings.TrimSpace(after) == "" || after[0] == '<'
		if strings.HasPrefix(content, fence) && closes {
			s.pos += len(line) - len(after)
			s.line = s.pos
			return
		}
		s.pos += len(line)
	}
}

// attemptsCall reports whether the content of a code block starts with a call of a known tool, well formed or not.
func (p *parser) attemptsCall() bool {
	p.skipSpace()
	p.accept("print(")
	p.accept("default_api.")
	f, ok := p.formAt(p.rest())
	if p.atPythonCall() {
		// Without a named argument, as in fetch("…"), it is likelier to be a program.
		_ = p.pythonArguments(p.name())
		return len(p.calls) > 0
	}
	if ok {
		_ = p.run(f) // a call that is broken is attempted too
	}
	return p.attempted
}
