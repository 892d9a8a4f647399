package textcall

import (
	"slices"
	"strings"
)

// skipCode skips the inline code or the fenced block that opens at pos. It fails if a block is meant as a call.
func (s *scanner) skipCode() error {
	start := s.pos
	rest := s.text[start:]
	fence := rest[:len(rest)-len(strings.TrimLeft(rest, rest[:1]))]
	s.pos += len(fence)
	inline := false
	if fence[0] == '`' {
		inline = s.skipInline(fence)
	}
	if inline || len(fence) < len("```") {
		return nil
	}
	info := firstLine(s.text[s.pos:])
	if strings.Contains(strings.TrimSpace(info), " ") && placementAfter(s.text[s.line:start]) != startsLine {
		return nil // a sentence mentions the backticks
	}
	s.pos += len(info)
	return s.skipBlock(start, fence, strings.ToLower(strings.TrimSpace(info)))
}

// skipBlock skips the content of the block that opened at the offset start, and its closing fence.
func (s *scanner) skipBlock(start int, fence, language string) error {
	content := s.pos
	length, closed := blockLength(s.text[content:], fence, language == "markdown" || language == "md")
	end := content + length
	before := s.remarkBefore(start)

	block := s.parser()
	attempted, wellFormed := block.readQuoted()
	s.reread += block.pos - content
	onlyCall := wellFormed && block.pos <= end && strings.Trim(s.text[block.pos:end], space+fence) == ""
	// Gemma's prompts ask for calls in blocks of these languages.
	labelled := language == "tool_code" || language == "tool_call"
	holdsData := slices.Contains([]string{"", "json", "xml", "text"}, language)
	fillsReply := start == s.answerStart && (end == len(s.text) || strings.TrimSpace(block.rest()) == fence)
	switch {
	case attempted && (fillsReply || labelled && !before.introducesExample()):
		return errFenced
	case attempted && onlyCall && holdsData && meansToRun(before, firstRemark(s.text[end:])):
		return errFenced
	case !closed && !before.introducesExample():
		// The model may have forgotten the closing fence and then made a call, so the block's content is searched too.
		s.inOpenFence = true
		s.reread += length
		return nil
	}
	s.pos, s.line = end, end
	return nil
}

// skipInline skips inline code if the backticks that opened it come again on their line.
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

// blockLength returns the length of a block's content with its closing fence, or all of text if it is never closed.
// Models nest blocks in a block of Markdown without making the outer fence longer.
func blockLength(text, fence string, nests bool) (length int, closed bool) {
	depth := 1
	for {
		n, bare, found := nextFence(text[length:], fence)
		length += n
		switch {
		case !found:
			return length, false
		case nests && (!bare || depth == 1 && opensInnerBlock(text[length:], fence)):
			depth++
		case bare:
			depth--
		}
		if depth == 0 {
			return length, true
		}
	}
}

// nextFence returns the length of text up to the end of the next fence that starts a line. A bare one names no language.
func nextFence(text, fence string) (length int, bare, found bool) {
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " \t")
		if strings.HasPrefix(content, fence) {
			after := strings.TrimLeft(content, fence[:1])
			// A model may open its call straight after the fence.
			bare = strings.TrimSpace(after) == "" || after[0] == '<'
			return length + len(line) - len(after), bare, true
		}
		length += len(line)
	}
	return length, false, false
}

// opensInnerBlock reports whether the bare fence before text opens an inner block: text then has a bare fence that
// closes it, and another fence for the outer block.
func opensInnerBlock(text, fence string) bool {
	length, bare, _ := nextFence(text, fence)
	_, _, another := nextFence(text[length:], fence)
	return bare && another
}

// skipQuotedLine skips a line of a block quote or of an indented block, unless it starts a call that is meant to run.
func (s *scanner) skipQuotedLine() error {
	line := firstLine(s.text[s.pos:])
	if strings.TrimSpace(line) != "" {
		p := s.parser()
		attempted, wellFormed := p.readQuoted()
		s.reread += max(p.pos-s.pos-len(line), 0)
		if attempted && wellFormed && meansToRun(s.remarkBefore(s.pos), firstRemark(p.rest())) {
			return errFenced
		}
	}
	s.pos += len(line)
	return nil
}

// skipHTMLCode skips a <pre> or <code> element that opens at pos, and reports whether there is one.
func (s *scanner) skipHTMLCode() bool {
	for _, name := range []string{"pre", "code"} {
		p := s.parser()
		if !p.accept("<") || !p.accept(name) || !p.at(">") && !p.at(" ") {
			continue
		}
		_, err := p.until(">")
		if err == nil && !startsWithProse(p.rest()) {
			if _, err := p.until("</" + name + ">"); err == nil {
				s.pos = p.pos
				return true
			}
		}
		s.reread += p.pos - s.pos
	}
	return false
}

// readQuoted reads the calls at the start of quoted text. It reports whether a call of a known tool begins there, and
// whether all calls could be read.
func (p *parser) readQuoted() (attempted, wellFormed bool) {
	p.skipSpace()
	p.accept("print(")
	p.accept("default_api.")
	if p.atPythonCall() {
		// Without a named argument, as in fetch("…"), it is likelier to be a program.
		err := p.pythonArguments(p.name())
		return len(p.calls) > 0, err == nil
	}
	for {
		f, ok := p.formAt(p.rest())
		if !ok {
			return p.attempted, len(p.calls) > 0
		}
		start := p.pos
		if err := p.run(f); err != nil {
			return p.attempted, false
		}
		if p.pos == start || !p.isLast(f) {
			return p.attempted, len(p.calls) > 0
		}
		p.skipSpace()
	}
}

// dedent removes the indentation of a reply that is indented as a whole, which would otherwise become part of its values.
func dedent(text string) string {
	first := firstLine(strings.TrimLeft(text, "\r\n"))
	indent := first[:len(first)-len(strings.TrimLeft(first, " \t"))]
	if indent == "" {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		rest, indented := strings.CutPrefix(line, indent)
		if !indented && strings.TrimSpace(line) != "" {
			return text
		}
		out.WriteString(rest)
	}
	return out.String()
}
