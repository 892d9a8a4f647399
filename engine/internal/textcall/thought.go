package textcall

import "strings"

// thoughtTags returns the opening and closing tags of thoughts: most models', Seed's and Command's.
func thoughtTags() [3][2]string {
	return [3][2]string{{"<think>", "</think>"}, {"<seed:think>", "</seed:think>"}, {"<|START_THINKING|>", "<|END_THINKING|>"}}
}

// skipThought skips the thought that opens or closes at pos, and reports whether there is one. A closing tag comes alone
// when the chat template wrote the opening one, and then all that came before was thought.
func (s *scanner) skipThought() bool {
	rest := s.text[s.pos:]
	for _, tags := range thoughtTags() {
		if inside, ok := strings.CutPrefix(rest, tags[0]); ok && s.opensThought(inside) {
			_, after, _ := strings.Cut(inside, tags[1])
			s.resumeAfterThought(len(s.text) - len(after))
			return true
		}
		after, closes := strings.CutPrefix(rest, tags[1])
		mentioned := strings.HasSuffix(s.text[:s.pos], " ") && startsWithProse(after)
		if closes && !mentioned {
			s.forgetThought(len(s.text) - len(after))
			return true
		}
	}
	return false
}

// opensThought reports whether the opening tag at pos, which the text inside follows, is used and not mentioned.
func (s *scanner) opensThought(inside string) bool {
	place := s.placement()
	return place == startsLine || place != inSentence && !startsWithProse(inside)
}

// leaveThought is called for a call that cannot be run. It reports whether the call lies in a thought whose opening tag
// the chat template wrote, and if so skips the rest of that thought.
func (s *scanner) leaveThought() bool {
	if s.answerStart > 0 {
		return false
	}
	for _, tags := range thoughtTags() {
		inside, after, closed := strings.Cut(s.text[s.pos:], tags[1])
		// Within a line, the tag is likelier to be part of an argument.
		atLineEdge := strings.HasSuffix(inside, "\n") || strings.HasPrefix(after, "\n")
		if closed && atLineEdge && !strings.Contains(inside, tags[0]) {
			s.forgetThought(len(s.text) - len(after))
			return true
		}
	}
	return false
}

// forgetThought drops what was found before the offset end.
func (s *scanner) forgetThought(end int) {
	s.calls = nil
	s.prose.Reset()
	s.copied = 0
	s.inOpenFence = false
	s.resumeAfterThought(end)
}

func (s *scanner) resumeAfterThought(end int) {
	s.answerStart = len(s.text) - len(strings.TrimLeft(s.text[end:], space))
	s.pos, s.line = s.answerStart, s.answerStart
}
