package wire

import "bulkhead/engine/internal/model"

// Unnumbered gathers a reply's text into one block and its thoughts into another, for an API that streams them unnumbered.
type Unnumbered struct {
	// Text and Thought are nil until they are needed.
	Text, Thought *Block

	reply *Reply
	tags  thinkTags
}

// NewUnnumbered returns an Unnumbered that writes to a reply.
func NewUnnumbered(reply *Reply) *Unnumbered {
	s := &Unnumbered{reply: reply}
	s.tags.write = s.Write
	reply.AtEnd(s.tags.flush)
	return s
}

// Add takes the next piece of a text that may open with thoughts in tags.
func (s *Unnumbered) Add(text string) { s.tags.add(text) }

// Write takes the next piece of the thoughts or of the text, as it is.
func (s *Unnumbered) Write(thought bool, text string) {
	switch {
	case text == "":
	case thought:
		s.Think().Write(text)
	default:
		if s.Text == nil {
			s.Text = s.reply.Open(model.KindText)
		}
		s.Text.Write(text)
	}
}

// Think returns the block of thoughts, which it opens if need be.
func (s *Unnumbered) Think() *Block {
	if s.Thought == nil {
		// A signature may come after the text, but belongs before it.
		s.Thought = s.reply.Lead(model.KindReasoning)
	}
	return s.Thought
}
