package window

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfmt"
)

const (
	// maxSummaryWords is the most words that a summary is asked to have. A small window asks for fewer.
	maxSummaryWords = 2000
	// tokensPerWord allows for the paths and names in a summary.
	tokensPerWord = 2
	// summaryTries is how often a summary that was cut off is asked for, each time at half the length.
	summaryTries = 3
	// A transcript that does not fit one request is summarized in up to maxPieces. Each overflow halves the size of a
	// piece, up to maxHalvings times.
	maxPieces   = 8
	maxHalvings = 4
)

// NoSummary says why the model gave no summary, although it could be reached.
type NoSummary string

func (n NoSummary) Error() string { return string(n) }

const (
	errCutOff   NoSummary = "each summary was cut off at the model's limit on output"
	errDeclined NoSummary = "the model would not write a summary"
	errTooLong  NoSummary = "the conversation is too long for the model to read"
)

// summarizer gets one summary.
type summarizer struct {
	session Session
	info    model.Info
	focus   string
	words   int
}

// summarize returns a whole summary of the old part. It asks within the conversation where that fits, since the
// provider has it cached. Otherwise it sends a transcript, and if that is refused, one of only what was said.
func summarize(s Session, c cut, how compaction) (string, error) {
	info := s.Model()
	z := &summarizer{session: s, info: info, focus: how.focus, words: summaryWords(info)}
	if !how.refused {
		summary, err := z.inConversation(c)
		if err == nil && z.isSummary(summary) {
			return summary, nil
		}
		if err != nil && !errors.As(err, new(NoSummary)) {
			return "", err
		}
	}
	summary, err := z.fromTranscript(c.old, true)
	if errors.Is(err, errDeclined) {
		return z.fromTranscript(c.old, false)
	}
	return summary, err
}

func summaryWords(info model.Info) int { return min(info.ContextWindow/24, maxSummaryWords) }

// reserve is the room, in tokens, that a request must leave for the summary.
func (z *summarizer) reserve() int { return min(tokensPerWord*z.words, z.info.MaxOutput) }

// isSummary reports whether a reply within the conversation is a summary, and not the model's next remark. Models with
// small windows often ignore the request and carry on working. They are cheap to ask again, so their summary must have
// the first heading.
func (z *summarizer) isSummary(reply string) bool {
	if Small(z.info) {
		return strings.Contains(strings.ToLower(reply), "task")
	}
	return len(strings.Fields(reply)) > 1
}

// inConversation repeats the latest request that leaves room for a summary, and asks for one at its end.
func (z *summarizer) inConversation(c cut) (string, error) {
	request, used := z.session.Request(), z.session.Used()
	used += TextTokens(prompts.Summarize(z.words, z.focus))
	for end := len(c.all); end >= len(c.old); end-- {
		if c.endsStep(end) && used+z.reserve() <= usable(z.info) {
			sent := request.Messages[:end:end]
			request.MaxOutput = MaxOutput(z.info, used)
			return z.ask(func(instructions string) model.Request {
				request.Messages = append(sent, &history.Note(instructions).Message)
				return request
			})
		}
		used -= tokens(c.all[end-1])
	}
	return "", errTooLong
}

// endsStep reports whether the first n entries make a request: they leave no call open, and end in no new prompt, which
// the model might answer.
func (c cut) endsStep(n int) bool {
	switch {
	case n == len(c.old):
		return true
	case n == len(c.all):
		return c.all[n-1].Role == model.Assistant
	}
	return c.all[n].Role == model.Assistant && !slices.ContainsFunc(c.all[len(c.old):n], opensTurn)
}

// fromTranscript summarizes entries as plain text. If they do not fit one request, each request has the summary so far
// and the next piece.
func (z *summarizer) fromTranscript(entries []*history.Entry, withTools bool) (summary string, err error) {
	size := z.info.ContextWindow * 2 // bytes: at most two thirds of the window, even for dense text
	rest := transcript(entries, maxPieces*size, withTools)
	for halvings := 0; rest != ""; {
		piece := firstLines(rest, size)
		text := piece
		if summary != "" {
			text = "[earlier summary]\n" + summary + "\n\n" + piece
		}
		next, err := z.ask(func(instructions string) model.Request {
			return SideRequest(z.info, prompts.Summarizer, text+"\n[end of the transcript]\n\n"+instructions)
		})
		switch {
		case err == nil:
			summary, rest = next, rest[len(piece):]
		case errors.Is(err, errTooLong) && halvings < maxHalvings:
			halvings++
			size = len(piece)/2 + 1
			rest = textfmt.Clip(rest, maxPieces*size)
		default:
			return "", err
		}
	}
	return summary, nil
}

// ask sends the request that build makes from the instructions. A summary that was cut off is never taken.
func (z *summarizer) ask(build func(instructions string) model.Request) (string, error) {
	for try := range summaryTries {
		reply, err := z.session.Ask(build(prompts.Summarize(z.words>>try, z.focus)))
		summary := strings.TrimSpace(reply.Message.Text())
		switch kind := refusalOf(err); {
		case kind == overflow:
			return "", errTooLong
		case kind == rejection, kind == serverError && providerIsUp(z.session):
			return "", errDeclined
		case err != nil:
			return "", err
		case reply.Stop == model.StopLength || TextTokens(summary) > z.info.ContextWindow/4:
			continue
		case summary == "" || reply.Stop == model.StopRefusal:
			return "", errDeclined
		}
		return summary, nil
	}
	return "", errCutOff
}

// firstLines returns the whole lines at the start of text that fit in size bytes, or else a part of the first.
func firstLines(text string, size int) string {
	if len(text) <= size {
		return text
	}
	if end := strings.LastIndexByte(text[:size], '\n'); end >= size/2 {
		return text[:end+1]
	}
	return tool.Head(text, max(size, utf8.UTFMax)) // at least one character
}
