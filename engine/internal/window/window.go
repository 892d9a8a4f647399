package window

import (
	"slices"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
)

// In tokens.
const (
	// minOutput is the least room that a request leaves for its reply.
	minOutput = 2048
	// The history is shrunk when less than a sixth of the window, or maxReserve, is left.
	maxReserve = 40_000
	// maxRecent is the most of the latest history that pruning leaves alone. Compaction keeps half as much.
	maxRecent = 40_000
	// maxSmall is the largest window of which our own tools' definitions take about a tenth or more.
	maxSmall = 16 << 10
)

// Session is what this package needs of the session that it works on. Only one goroutine calls it.
type Session interface {
	// Model describes the model in use.
	Model() model.Info
	// Request returns the next request of the conversation.
	Request() model.Request
	// Estimate counts its tokens as this package does, and Used as the provider is likely to.
	Estimate() int
	Used() int
	// Fixed estimates the tokens that come back after any compaction: the system prompt, the tools and the facts.
	Fixed() int
	// History returns the present history, and Replace stores another in its place.
	History() []*history.Entry
	Replace([]*history.Entry) error
	// Todos returns the todo list as text, or "".
	Todos() string
	// Save keeps text in a file that the model may read, and returns a sentence that says where.
	Save(text string) string
	// Ask sends a request whose reply is neither shown nor stored. It waits out failures that may pass. A reply that
	// is empty, or that attempts a call, comes back without text.
	Ask(model.Request) (model.Reply, error)
	// Inform and Warn tell the user something. WarnOnce does not repeat its last warning.
	Inform(text string)
	Warn(text string)
	WarnOnce(text string)
}

// Used corrects the estimate of a request's tokens by slack, which is how far the provider's last count lay above ours.
// It lowers the estimate by at most a quarter, because some local servers count just what their cache lacked, or what was
// left after they silently cut the request.
func Used(estimate, slack int) int { return max(estimate+slack, estimate*3/4) }

// Rescale returns the slack of a request whose estimate has gone from before to after.
func Rescale(slack, before, after int) int { return slack * after / max(before, 1) }

// MaxOutput returns the limit on output for a request of used tokens, or 0 if the model's own will do.
func MaxOutput(info model.Info, used int) int {
	if usable(info)-used >= info.MaxOutput {
		return 0
	}
	return min(outputRoom(info, used), info.MaxOutput)
}

// outputRoom is what a request of used tokens leaves for its reply. Some APIs refuse a request whose input and limit on
// output together exceed the window. This is the only rule for that: the adapters send the limit that they are given.
func outputRoom(info model.Info, used int) int { return max(usable(info)-used, minOutput) }

// SideRequest returns a request that is no part of the conversation, such as for a title.
func SideRequest(info model.Info, system, text string) model.Request {
	wanted := min(info.MaxOutput, max(info.ContextWindow/4, minOutput))
	request := model.Request{
		System:    system,
		Messages:  []*model.Message{{Role: model.User, Parts: []model.Part{model.Text(text)}}},
		MaxOutput: min(wanted, outputRoom(info, TextTokens(system)+TextTokens(text))),
	}
	if len(info.Efforts) > 0 {
		request.Effort = info.Efforts[0]
	}
	return request
}

// Small reports whether a model's window is too small to spend on tools that it is unlikely to need.
func Small(info model.Info) bool { return info.ContextWindow <= maxSmall }

// TextTokens estimates the size of a text.
func TextTokens(text string) int { return model.Tokens([]model.Part{model.Text(text)}) }

// ToolTokens estimates the size of a tool's definition.
func ToolTokens(t *model.Tool) int { return TextTokens(t.Name + t.Description + string(t.Schema)) }

// bytesOf is the length of a text that TextTokens counts as that many.
func bytesOf(tokens int) int { return tokens * 7 / 2 }

// usable is the window less a margin for the error of our estimates.
func usable(info model.Info) int { return info.ContextWindow - info.ContextWindow/20 }

// limit is the size of a request past which the history is shrunk.
func limit(info model.Info) int { return info.ContextWindow - min(info.ContextWindow/6, maxReserve) }

// recent is how many tokens count as the latest history.
func recent(info model.Info) int { return min(info.ContextWindow/4, maxRecent) }

// capacity is limit in this package's tokens. It is lower than limit if the provider counts more tokens in the same text.
func capacity(s Session) int {
	estimate := s.Estimate()
	return limit(s.Model()) * estimate / max(s.Used(), estimate, 1)
}

func tokens(entries ...*history.Entry) (sum int) {
	for _, e := range entries {
		sum += model.Tokens(e.Parts)
	}
	return sum
}

// fairShare returns the greatest size to which cutting each of sizes would bring their sum within budget.
func fairShare(sizes []int, budget int) int {
	left := budget
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := left / (len(sizes) - i); size > share {
			return share
		}
		left -= size
	}
	return budget
}
