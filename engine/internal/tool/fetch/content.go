package fetch

import (
	"bytes"
	"context"
	"fmt"
	"mime"
	"net/http"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/tool"
)

// maxErrorText is how much of an error page the model gets.
const maxErrorText = 2000

// result turns the answer into what the model reads.
func (a *response) result(ctx context.Context, w *tool.Workspace, redirected bool) (tool.Result, error) {
	kind, _, _ := mime.ParseMediaType(a.header.Get("Content-Type"))
	sniffed, _, _ := strings.Cut(http.DetectContentType(a.body), ";")
	failed := a.code/100 != 2
	var text string
	isText := strings.HasPrefix(sniffed, "text/") || strings.HasPrefix(kind, "text/") && bytes.IndexByte(a.body, 0) < 0
	switch {
	case isText && (kind == "text/html" || kind == "application/xhtml+xml" || kind == "" && sniffed == "text/html"):
		var err error
		text, err = markdown(ctx, a.maskedText(w), a.url)
		if err != nil {
			return tool.Result{}, fmt.Errorf("cannot read the page at %s: %w", a.url, err)
		}
	case isText:
		text = a.maskedText(w)
	case !failed && !a.truncated && (strings.HasPrefix(sniffed, "image/") || sniffed == "application/pdf"):
		return tool.Result{Content: []model.Part{{Kind: model.KindMedia, MIME: sniffed, Data: a.body, Name: path.Base(a.url.Path)}}}, nil
	default:
		text = fmt.Sprintf("[Binary data (%s, %d bytes read), not shown.]", sniffed, len(a.body))
	}
	if failed {
		return tool.Result{}, fmt.Errorf("%s answered %s\n%s", a.url, a.status, tool.Head(w.Mask(text), maxErrorText))
	}
	if strings.TrimSpace(text) == "" {
		text = "[There is no text. A page that needs scripts to run can look like this.]"
	}
	if redirected {
		text = fmt.Sprintf("[Redirected to %s]\n%s", a.url, text)
	}
	if a.truncated {
		text += fmt.Sprintf("\n[Only the first %d MiB were read.]", maxBody>>20)
	}
	return tool.Text(text), nil
}

// maskedText returns the body with its secrets masked. That must come before converting it: Markdown escapes
// characters, and the engine would not recognize an escaped secret.
func (a *response) maskedText(w *tool.Workspace) string {
	text := a.text()
	if a.truncated {
		text = text[:tool.SecretStart(text, w.MaskedValues())]
	}
	return w.Mask(text)
}

// text decodes the body by its byte order mark, its Content-Type or its meta tag. Valid UTF-8 wins over a meta tag.
func (a *response) text() string {
	body := a.body
	encoding, _, certain := charset.DetermineEncoding(body, a.header.Get("Content-Type"))
	whole := body
	for i := 1; a.truncated && i < utf8.UTFMax && !utf8.Valid(whole); i++ {
		whole = whole[:len(whole)-1]
	}
	if certain || !utf8.Valid(whole) {
		if decoded, err := encoding.NewDecoder().Bytes(body); err == nil {
			body = decoded
		}
	}
	return strings.ToValidUTF8(strings.TrimPrefix(string(body), "\uFEFF"), "\uFFFD")
}
