package textcall

import (
	"errors"
	"strings"

	"bulkhead/engine/internal/model"
)

// maxRereads bounds the bytes that failed attempts may read, as a multiple of the reply's length. The search ends
// there, which keeps its time linear.
const maxRereads = 16

// scanner walks a reply, and separates its calls from its prose.
type scanner struct {
	*reply
	// pos is the next byte to look at, and line the start of its line or the end of the last call.
	pos, line int
	calls     []model.Part
	// prose holds the reply up to the offset in copied, without its calls.
	prose  strings.Builder
	copied int
	// answerStart is where the text after the latest thought starts.
	answerStart int
	// intro is the remark before the first of calls.
	intro remark
	// exampleEnd is where the latest example ends, or 0. A call that comes straight after it is an example too.
	exampleEnd int
	// inOpenFence says that pos is in a code block that is never closed.
	inOpenFence bool
	// reread counts the bytes that were looked at in vain.
	reread int
}

func (s *scanner) scan() error {
	for s.pos < len(s.text) && s.reread <= maxRereads*len(s.text) {
		err := s.step()
		if err == nil {
			continue
		}
		inThought := s.leaveThought()
		if !inThought {
			return err
		}
	}
	return s.finish()
}

// finish checks what follows the last call: a call must end the reply.
func (s *scanner) finish() error {
	rest := s.text[s.copied:]
	s.prose.WriteString(rest)
	followed := rest != "" && !isToken(rest)
	switch {
	case len(s.calls) == 0:
		return nil
	case followed && suggestsExample(s.intro, firstRemark(rest)):
		s.calls = nil
		return nil
	case s.inOpenFence:
		return errFenced
	case followed:
		return errFollowed
	}
	return nil
}

// isToken reports whether text looks like a special token that the server let through.
func isToken(text string) bool {
	return strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">") && !strings.ContainsAny(text, space)
}

// step skips a piece of the text: something quoted, a run of calls, plain words or a byte.
func (s *scanner) step() error {
	rest := s.text[s.pos:]
	switch {
	case rest[0] == '\n':
		s.pos++
		s.line = s.pos
		return nil
	case s.pos == s.line && isQuotedLine(rest):
		return s.skipQuotedLine()
	case rest[0] == '`' || strings.HasPrefix(rest, "~~~") && s.placement() == startsLine:
		return s.skipCode()
	}
	if rest[0] == '<' {
		if skipped := s.skipThought(); skipped {
			return nil
		}
		if skipped := s.skipHTMLCode(); skipped {
			return nil
		}
	}
	if len(s.calls) > 0 && isStrayTag(rest) && s.placement() == startsLine {
		// An argument's value held tags, and was taken to end at one of them.
		return errMalformed
	}
	if f, ok := s.opening(); ok {
		return s.attempt(f)
	}
	s.pos += max(plainWords(rest), 1)
	return nil
}

// plainWords returns the length of the letters, digits and spaces that text starts with. They can be skipped at once,
// since no form that starts with a letter counts in the middle of a sentence.
func plainWords(text string) int {
	for i := range len(text) {
		c := text[i]
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && (c != ' ' || i == 0) {
			return i
		}
	}
	return len(text)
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
	case s.pos == s.answerStart && s.parser().atPythonCall():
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

// attempt reads the calls that open with f at pos. It accepts them, skips them, or says why they cannot be run.
func (s *scanner) attempt(f form) error {
	place := s.placement()
	if place == inSentence && !f.ambiguous && touchesWord(s.text[:s.pos]) {
		place = afterSentence
	}
	p := s.parser()
	err := p.run(f)
	if err != nil {
		return s.handleFailure(p, f, place, err)
	}
	if !p.ambiguous || p.attempted {
		err = s.judge(p, f, place)
	}
	s.pos = p.pos
	return err
}

// judge accepts the calls that p read, unless the words around them suggest that they are examples.
func (s *scanner) judge(p *parser, f form, place placement) error {
	span := s.text[s.pos:p.pos]
	oneLine := !strings.Contains(span, "\n")
	bareJSON := f.isBare() && strings.HasPrefix(strings.TrimLeft(span, "["+space), "{")
	last := p.isLast(f)
	goesOn := !last && continuesSentence(p.rest())
	before := s.remarkBefore(s.pos)
	switch {
	case goesOn && oneLine:
		return nil
	case s.atExample(before):
		s.exampleEnd = p.pos
		return nil
	case !last && (place == afterColon || place == inSentence):
		if p.attempted && meansToRun(before, firstRemark(p.rest())) {
			return errFollowed
		}
		return nil
	case f.isBare() && !last && suggestsExample(before, firstRemark(p.rest())):
		return nil
	case f.isBare() && !last, before.introducesExample():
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
	if len(s.calls) == 0 {
		s.intro = before
	}
	s.takeCalls(p)
	return nil
}

// remarkBefore returns the line of prose that leads up to the offset end. Thoughts and calls are not prose.
func (s *scanner) remarkBefore(end int) remark {
	return lastRemark(s.text[max(s.answerStart, s.copied):end])
}

// atExample reports whether the call at pos, which follows the remark before, is surely only shown.
func (s *scanner) atExample(before remark) bool {
	followsExample := s.exampleEnd > 0 && s.exampleEnd <= s.pos && strings.TrimLeft(s.text[s.exampleEnd:s.pos], space) == ""
	return followsExample || before.introducesExample() && !before.announcesAction()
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

// hasProse reports whether anything but calls and thoughts comes before pos.
func (s *scanner) hasProse() bool {
	// The text up to answerStart has been copied only if a call was taken after it.
	copiedProse := s.copied > s.answerStart && s.prose.Len() > s.answerStart
	return copiedProse || strings.TrimLeft(s.text[max(s.answerStart, s.copied):s.pos], space) != ""
}

// takeCalls moves the calls that p read out of the prose. What follows them counts as the start of a line.
func (s *scanner) takeCalls(p *parser) {
	p.skipSpace()
	s.prose.WriteString(s.text[s.copied:s.pos])
	s.calls = append(s.calls, p.calls...)
	s.copied, s.line = p.pos, p.pos
}

// handleFailure handles a call that p could not read. It returns err if the model meant to make the call, and otherwise
// moves on.
func (s *scanner) handleFailure(p *parser, f form, place placement, err error) error {
	if p.ambiguous && !p.attempted && errors.Is(err, errData) {
		s.pos = p.pos
		return nil
	}
	s.reread += p.pos - s.pos
	if (!p.ambiguous || p.attempted) && !s.isMention(p, f, place) {
		if !s.atExample(s.remarkBefore(s.pos)) {
			return err
		}
		s.exampleEnd = p.body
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
		// Between two sentences it is an example, unless the first announces it.
		between := s.hasProse() && !p.done() && strings.HasSuffix(s.text, ".")
		return between && !s.remarkBefore(s.pos).announcesAction()
	}
	line := firstLine(body)
	s.reread += len(line)
	_, after, closed := strings.Cut(line, f.close)
	return f.close != "" && closed && continuesSentence(after)
}
