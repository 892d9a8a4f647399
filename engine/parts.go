package engine

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/internal/textfmt"
)

func (t *turn) parts(prompt []Block) []model.Part {
	if t.model == nil {
		return t.s.parts(prompt, 0)
	}
	return t.s.parts(prompt, t.model.Info.ContextWindow)
}

// parts turns a prompt into what a model takes. Its texts share about half of the window, since nothing could later make
// room for a prompt that fills it. What is cut is kept in a file that the model can read in pages.
func (s *Session) parts(prompt []Block, window int) []model.Part {
	const usualWindow, maxText = 128_000, 4 << 20
	if window == 0 {
		window = usualWindow
	}
	parts := make([]model.Part, 0, len(prompt))
	for _, b := range prompt {
		if part := s.part(b); part.Kind != model.KindText || strings.TrimSpace(part.Text) != "" {
			parts = append(parts, part)
		}
	}
	limit := fairShare(parts, min(window*bytesPerToken/2, maxText))
	for i, p := range parts {
		if len(p.Text) > limit {
			parts[i].Text = textfmt.Clip(p.Text, limit) + "\n[Too long for your context." + s.keep("prompt-*.txt", []byte(p.Text)) + "]"
		}
	}
	return parts
}

// fairShare returns the greatest length to which cutting each text would bring them all within budget.
func fairShare(parts []model.Part, budget int) int {
	sizes := make([]int, len(parts))
	for i, p := range parts {
		sizes[i] = len(p.Text)
	}
	slices.Sort(sizes)
	left := budget
	for i, size := range sizes {
		if share := left / (len(sizes) - i); size > share {
			return share
		}
		left -= size
	}
	return budget
}

func (s *Session) part(b Block) model.Part {
	switch {
	case len(b.Data) > 0 || b.Type == BlockImage || b.Type == BlockAudio:
		return s.fitMedia(model.Part{Kind: model.KindMedia, MIME: b.MIME, Data: b.Data, Name: localName(b.URI)})
	case b.Type == BlockResource:
		return model.Text(fmt.Sprintf("<attachment source=%q>\n%s\n</attachment>", localName(b.URI), b.Text))
	case b.Type == BlockLink:
		return model.Text(fmt.Sprintf("[%s](%s)", b.Name, localName(b.URI)))
	}
	return model.Text(b.Text)
}

// fitMedia makes media fit for a model. What none can take is described, and kept in a file for commands to work on.
func (s *Session) fitMedia(media model.Part) model.Part {
	var part model.Part
	var err error
	func() {
		defer s.engine.recovered(&err) // image decoders meet bytes from anywhere
		part = model.Fit(media)
	}()
	if err != nil {
		part = model.Text("[An attachment could not be read: " + err.Error() + "]")
	}
	if part.Kind == model.KindText && len(media.Data) > 0 {
		part.Text += s.keep("attachment-*", media.Data)
	}
	return part
}

// keep saves what the model is not given whole, and returns a sentence that says where.
func (s *Session) keep(pattern string, data []byte) string {
	path, err := s.workspace.Save(pattern, data)
	if err != nil {
		return fmt.Sprintf(" It could not be saved: %v.", err)
	}
	return " The whole is in " + path
}

// localName gives a file URI as the path that tools take, with its range of lines if it has one.
func localName(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return uri
	}
	path := u.Path
	if len(path) > 2 && path[2] == ':' { // "/C:/…"
		path = path[1:]
	} else if u.Host != "" && u.Host != "localhost" {
		path = "//" + u.Host + path
	}
	if u.Fragment != "" {
		path += "#" + u.Fragment
	}
	return path
}
