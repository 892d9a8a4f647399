package model

import (
	"bytes"
	"unicode/utf8"
)

const (
	partTokens     = 4
	pixelsPerToken = 750
	// imageTokens stands for an image whose size cannot be read.
	imageTokens = 1600
	// A page of a PDF is read both as text and as a picture.
	pageTokens = 2500
	// pageBytes estimates the pages of a PDF that compresses its page objects.
	pageBytes = 50 << 10
)

// Tokens estimates how much of a context window parts fill. It errs on the high side for prose.
func Tokens(parts []Part) int {
	n := 0
	for i := range parts {
		p := &parts[i]
		n += partTokens + textTokens(p.Text) + textTokens(p.Name) + len(p.Args)*2/7 + Tokens(p.Content)
		if p.Kind == KindMedia {
			n += mediaTokens(p)
		}
	}
	return n
}

// textTokens counts 3.5 ASCII characters to a token, as in code, and one for any other character.
func textTokens(text string) int {
	ascii, other := 0, 0
	for i := range len(text) {
		if c := text[i]; c < utf8.RuneSelf {
			ascii++
		} else if utf8.RuneStart(c) {
			other++
		}
	}
	return (ascii*2+6)/7 + other
}

func mediaTokens(p *Part) int {
	if p.MIME == PDF {
		pages := 0
		for _, mark := range []string{"/Type /Page", "/Type/Page"} {
			pages += bytes.Count(p.Data, []byte(mark)) - bytes.Count(p.Data, []byte(mark+"s"))
		}
		if pages == 0 {
			pages = 1 + len(p.Data)/pageBytes
		}
		return pages * pageTokens
	}
	size, _, err := imageSize(p.Data)
	if err != nil {
		return imageTokens
	}
	return 85 + min(size.Width, maxImageEdge)*min(size.Height, maxImageEdge)/pixelsPerToken
}
