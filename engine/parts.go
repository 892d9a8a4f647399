package engine

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/files"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/window"
	"bulkhead/internal/textfmt"
)

// converter turns the blocks of a prompt, and the media of a result, into what a model takes.
type converter struct {
	engine    *Engine
	workspace *tool.Workspace
	views     *view.Source
	closing   context.Context // ends with the session
}

func newConverter(s *Session) converter { return converter{s.engine, s.workspace, s.views, s.life.ctx} }

// parts converts a prompt for a context window of that size. What is cut is kept in a file that the model can read in pages.
func (c converter) parts(ctx context.Context, prompt []Block, size int) []model.Part {
	parts := make([]model.Part, 0, len(prompt))
	for _, b := range prompt {
		part := c.part(ctx, b)
		if part.Kind != model.KindText || strings.TrimSpace(part.Text) != "" {
			parts = append(parts, part)
		}
	}
	limit := window.PromptLimit(size, parts)
	for i, p := range parts {
		if len(p.Text) > limit {
			parts[i].Text = textfmt.Clip(p.Text, limit) + "\n[Too long for your context." + c.workspace.Keep("prompt-*.txt", []byte(p.Text)) + "]"
		}
	}
	return parts
}

// part converts a block. What the user typed is passed on as it is. The rest is escaped, so that it cannot pass for a note.
func (c converter) part(ctx context.Context, b Block) model.Part {
	var part model.Part
	switch {
	case hasData(b) || b.Type == BlockImage || b.Type == BlockAudio:
		part = c.fitMedia(ctx, mediaOf(b))
	case b.Type == BlockResource:
		part = model.Text(fmt.Sprintf("%s%q>\n%s\n</attachment>", prompts.AttachmentStart, localName(b.URI), b.Text))
		part.Text += c.encodingNote(b.URI)
	case b.Type == BlockLink:
		part = model.Text(fmt.Sprintf("[%s](%s)", b.Name, localName(b.URI)))
	default:
		return model.Text(b.Text)
	}
	return note.Part(part)
}

// encodingNote warns the model if an attached file is not UTF-8 on disk: the editor has decoded it, and read may not.
func (c converter) encodingNote(uri string) string {
	file, _, _ := strings.Cut(uri, "#")
	if !strings.HasPrefix(file, "file:") {
		return ""
	}
	p, err := c.workspace.ResolveExactly(localName(file))
	if err != nil || !c.views.Current().Policy().Within(p.Need("read", permission.Read)) || !files.NotUTF8(c.closing, p) {
		return ""
	}
	return "\n[This file is not UTF-8 on disk. Read it before you change it, since read may show it differently.]"
}

// hasData reports whether a block may be an image, which can take seconds to fit.
func hasData(b Block) bool { return len(b.Data) > 0 }

func mediaOf(b Block) model.Part {
	return model.Part{Kind: model.KindMedia, MIME: b.MIME, Data: b.Data, Name: localName(b.URI)}
}

// unread stands in for media that there was no time to look at.
func unread(media model.Part) model.Part {
	return model.Describe(media, "the turn was stopped before it was looked at")
}

// fitMedia makes media fit for a model. Media that no model takes, or that ctx leaves no time for, is described and saved.
func (c converter) fitMedia(ctx context.Context, media model.Part) model.Part {
	var part model.Part
	var err error
	func() {
		defer c.engine.recoverPanic(&err) // image decoders meet bytes from anywhere
		part, err = model.Fit(ctx, c.engine.images, media)
	}()
	switch {
	case err != nil && ctx.Err() != nil:
		part = unread(media)
	case err != nil:
		part = model.Text("[An attachment could not be read: " + err.Error() + "]")
	}
	if part.Kind == model.KindText && len(media.Data) > 0 {
		part.Text += c.workspace.Keep("attachment-*", media.Data)
	}
	return part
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

// blockOf shows a part of a result to the user.
func blockOf(p model.Part) Block {
	switch {
	case p.Kind != model.KindMedia:
		return Text(p.Text)
	case strings.HasPrefix(p.MIME, "image/"):
		return Block{Type: BlockImage, MIME: p.MIME, Data: p.Data}
	}
	return Text("[" + p.MIME + " " + p.Name + "]")
}
