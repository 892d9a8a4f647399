package knowledge

import "strings"

// span is a range of bytes in a text.
type span struct{ start, end int }

// codeBlock is a fenced block of Markdown, with its fences.
type codeBlock struct {
	span
	language string
}

// codeBlocks returns the fenced blocks of text, also those in lists and quotes. One that is never closed runs to the end.
func codeBlocks(text string) (blocks []codeBlock) {
	opening := ""
	at := 0
	for line := range strings.Lines(text) {
		marks, info := cutCodeFence(line)
		switch {
		case opening == "" && marks != "":
			language, _, _ := strings.Cut(strings.ToLower(info), " ")
			blocks = append(blocks, codeBlock{span{at, len(text)}, language})
			opening = marks
		case opening != "" && strings.HasPrefix(marks, opening) && info == "":
			blocks[len(blocks)-1].end = at + len(line)
			opening = ""
		}
		at += len(line)
	}
	return blocks
}

// cutCodeFence returns the marks of a line that opens or closes a block, and the words after them.
func cutCodeFence(line string) (marks, info string) {
	line = trimBullets(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return "", "" // a code span
	}
	return line[:len(line)-len(info)], strings.TrimSpace(info)
}

// trimBullets drops the indentation and the marks of lists and quotes from the start of a line.
func trimBullets(line string) string { return strings.TrimLeft(line, " \t\u00a0>-+*.)0123456789") }

// prose returns text with a line end in the place of each code block, code span and HTML comment.
func prose(text string) string {
	var b strings.Builder
	at := 0
	for _, block := range codeBlocks(text) {
		writeProse(&b, text[at:block.start])
		at = block.end
	}
	writeProse(&b, text[at:])
	return b.String()
}

// writeProse is prose for a text without blocks.
func writeProse(b *strings.Builder, text string) {
	hasComments := strings.Contains(text, "-->")
	for {
		i := strings.IndexAny(text, "`<")
		if i < 0 {
			b.WriteString(text)
			return
		}
		b.WriteString(text[:i])
		text = text[i:]
		switch {
		case text[0] == '`':
			b.WriteByte('\n')
			text = afterCodeSpan(text)
		case hasComments && strings.HasPrefix(text, "<!--"):
			b.WriteByte('\n')
			text = afterComment(text)
			hasComments = strings.Contains(text, "-->")
		default:
			b.WriteByte('<')
			text = text[1:]
		}
	}
}

func afterComment(text string) string {
	if _, after, closed := strings.Cut(text, "-->"); closed {
		return after
	}
	return text[len("<!--"):]
}

// afterCodeSpan skips the code span that text starts with, or only its backticks if their paragraph does not close it.
func afterCodeSpan(text string) string {
	inside := strings.TrimLeft(text, "`")
	ticks := len(text) - len(inside)
	for rest := inside; ; {
		i := strings.IndexAny(rest, "`\n")
		if i < 0 || rest[i] == '\n' && startsParagraph(rest[i+1:]) {
			return inside
		}
		if rest[i] == '\n' {
			rest = rest[i+1:]
			continue
		}
		after := strings.TrimLeft(rest[i:], "`")
		if len(rest)-i-len(after) == ticks {
			return after
		}
		rest = after
	}
}

// startsParagraph reports whether text starts with an empty line, a heading, a table's row or an item of a list.
func startsParagraph(text string) bool {
	text = strings.TrimLeft(text, " \t")
	return text == "" || strings.IndexByte("\n#|", text[0]) >= 0 || strings.HasPrefix(text, "- ") || strings.HasPrefix(text, "* ")
}
