package textcall

import (
	"errors"
	"strings"

	"bulkhead/engine/internal/model"
)

// maxRereads is how many times over a reply may be read by attempts that come to nothing. The search ends there, which
// keeps its time linear.
const maxRereads = 16

// scanner walks a reply, and separates its calls from its prose.
type scanner struct {
	*reply
	// pos is the next byte to look at, and line the start of its line or the end of the last call.
	pos, line int
	calls     []model.Part
	// prose holds the text before the offset copied, without its calls.
	prose  strings.Builder
	copied int
	// reread counts the bytes that were looked at in vain.
	reread int
}

func (s *scanner) scan() error {
	for s.pos < len(s.text) && s.reread <= maxRereads*len(s.text) {
		if err := s.step(); err != nil {
			return err
		}
	}
	s.prose.WriteString(s.text[s.copied:])
	return nil
}

// step passes a piece of the text: something quoted, a run of calls or a byte.
func (s *scanner) step() error {
	rest := s.text[s.pos:]
	switch {
	case rest[0] == '\n':
		s.pos++
		s.line = s.pos
		return nil
	case s.pos == s.line && isQuotedLine(rest):
		s.pos += len(firstLine(rest))
		return nil
	case rest[0] == '`' || strings.HasPrefix(rest, "~~~") && s.placement() == startsLine:
		return s.skipCode()
	case len(s.calls) > 0 && isStrayTag(rest) && s.placement() == startsLine:
		// A value that held tags ended too early.
		return errMalformed
	}
	if f, ok := s.opening(); ok {
		return s.attempt(f)
	}
	s.pos++
	return nil
}

func (s *scanner) placement() placement { return placementAfter(s.text[s.line:s.pos]) }

// isQuotedLine reports whether text starts with a line of a block quote or of an indented block.
func isQuotedLine(text string) bool {
	content := strings.TrimLeft(text, " ")
	return len(text)-len(content) >= 4 || strings.HasPrefix(content, "\t") || strings.HasPrefix(content, ">")
}

func isStrayTag(text string) bool {
	return strings.HasPrefix(text, "</parameter>") || strings.HasPrefix(text, "<parameter") || strings.HasPrefix(text, "</arg_value>")
}

// opening returns the form that opens at pos. Those that ordinary words could open do not count within a sentence.
func (s *scanner) opening() (form, bool) {
	f, ok := s.formAt(s.text[s.pos:])
	switch {
	case s.pos == 0 && s.parser().atPythonCall():
		return form{parse: (*parser).named, ambiguous: true}, true
	case !ok:
		return form{}, false
	case f.isBare():
		return f, s.placement() == startsLine
	case isNameByte(f.open[0]):
		return f, s.placement() != inSentence
	}
	return f, true
}

func (s *scanner) parser() *parser { return &parser{reply: s.reply, pos: s.pos} }

// attempt reads the calls that open with f at pos. It takes them, passes over them, or says why they cannot be run.
func (s *scanner) attempt(f form) error {
	place := s.placement()
	if place == inSentence && !f.ambiguous && touchesWord(s.text[:s.pos]) {
		place = afterSentence
	}
	p := s.parser()
	err := p.run(f)
	if err != nil {
		return s.failed(p, f, place, err)
	}
	if !p.ambiguous || p.attempted {
		err = s.judge(p, f, place)
	}
	s.pos = p.pos
	return err
}

// judge takes the calls that p read, unless the words around them show or suggest that they are examples.
func (s *scanner) judge(p *parser, f form, place placement) error {
	span := s.text[s.pos:p.pos]
	oneLine := !strings.Contains(span, "\n")
	bareJSON := f.isBare() && strings.HasPrefix(strings.TrimLeft(span, "["+space), "{")
	last := p.isLast(f)
	goesOn := !last && continuesSentence(p.rest())
	switch {
	case goesOn && oneLine, !last && (place == afterColon || place == inSentence):
		return nil
	case f.isBare() && !last && s.hasProse():
		return nil
	case f.isBare() && !last:
		return errInProse
	case goesOn:
		return errMalformed
	case place == inSentence && oneLine, bareJSON && s.hasProse():
		// It is as likely to be an example, so the model is asked only if nothing else follows.
		if p.attempted && p.done() {
			return errInProse
		}
		return nil
	}
	s.take(p)
	return nil
}

// isLast reports whether what p read is followed by the end of the reply, or by another form like f.
func (p *parser) isLast(f form) bool {
	ahead := *p
	ahead.skipSpace()
	if f.open == "" {
		return ahead.done() || ahead.atPythonCall()
	}
	return ahead.done() || ahead.at(f.open)
}

// hasProse reports whether anything but calls comes before pos.
func (s *scanner) hasProse() bool {
	return s.prose.Len() > 0 || strings.TrimLeft(s.text[s.copied:s.pos], space) != ""
}

// take moves the calls that p read out of the prose. What follows them counts as the start of a line.
func (s *scanner) take(p *parser) {
	p.skipSpace()
	s.prose.WriteString(s.text[s.copied:s.pos])
	s.calls = append(s.calls, p.calls...)
	s.copied, s.line = p.pos, p.pos
}

// failed returns err if the model meant to make the call that p could not read, and otherwise moves on.
func (s *scanner) failed(p *parser, f form, place placement, err error) error {
	if p.ambiguous && !p.attempted && errors.Is(err, errData) {
		s.pos = p.pos
		return nil
	}
	s.reread += p.pos - s.pos
	if (!p.ambiguous || p.attempted) && !s.isMention(p, f, place) {
		return err
	}
	s.pos++
	return nil
}

// isMention reports whether a form that p could not read is only talked about.
func (s *scanner) isMention(p *parser, f form, place placement) bool {
	body := s.text[p.body:]
	if !f.isBare() && startsWithProse(body) {
		return true
	}
	if place == inSentence {
		// A model that forgot its full stop starts the body on a new line, and does not go on with the sentence.
		goesOn := len(p.calls) > 0 && continuesSentence(p.rest())
		return !p.attempted || !strings.HasPrefix(body, "\n") || goesOn
	}
	if f.open == "{" || f.open == "[" {
		// Between two sentences it is an example.
		return s.hasProse() && !p.done() && strings.HasSuffix(s.text, ".")
	}
	line := firstLine(body)
	s.reread += len(line)
	_, after, closed := strings.Cut(line, f.close)
	return f.close != "" && closed && continuesSentence(after)
}
