package files

import (
	"context"
	"fmt"
	"strings"

	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
)

// Notes tell the model what it cannot see in a file's name or text. Each is a line of its own, or empty.

// nameNote gives the name on disk, if that only looks like the one that the model gave.
func nameNote(p tool.Path) string {
	if !p.Lookalike {
		return ""
	}
	return fmt.Sprintf("[The path on disk is %s, which differs from yours in characters that cannot be seen.]\n", tool.OneLine(p.Short))
}

// encodingNote names a file that is not UTF-8 as such.
func encodingNote(p tool.Path, e textfile.Encoding) string {
	var rest string
	switch e {
	case textfile.UTF8:
		return ""
	case textfile.Mixed:
		rest = " throughout. Bytes that are not show as \uFFFD; edits to the text around them keep them"
	case textfile.Legacy:
		rest = ", and its encoding is not known. Each byte is shown and written as in Windows-1252, so characters beyond ASCII " +
			"may be wrong, and the one after them may be part of a letter. Add only ASCII, unless the text reads right"
	case textfile.ISO2022:
		rest = ": it has the escapes of ISO-2022, between which ASCII characters stand for other letters. Edit only the text outside them"
	case textfile.UTF16LE, textfile.UTF16BE:
		rest = " but UTF-16. It is shown decoded, and changes keep its encoding"
	case textfile.UTF32LE, textfile.UTF32BE:
		rest = " but UTF-32. It is shown decoded, and changes keep its encoding"
	}
	return fmt.Sprintf("[%s is not UTF-8%s.]\n", tool.OneLine(p.Short), rest)
}

// notes are those that follow the summary of c.
func (c *change) notes() string {
	p := c.before.path
	was := c.before.format.encoding
	if c.remove != "" || was == textfile.UTF8 {
		return nameNote(p)
	}
	data, _ := c.format.encode(c.text)
	if textfile.Detect(data) == textfile.UTF8 {
		return nameNote(p) + fmt.Sprintf("[%s was not UTF-8, and now is.]\n", tool.OneLine(p.Short))
	}
	return nameNote(p) + encodingNote(p, was)
}

// notesOn returns the notes on paths as they are on disk.
func notesOn(ctx context.Context, paths []tool.Path) (notes string) {
	for _, p := range paths {
		notes += nameNote(p) + encodingNote(p, encodingOf(ctx, p))
	}
	return notes
}

// onNewLine returns notes ready to append to a message, on a line of their own.
func onNewLine(notes string) string {
	if notes == "" {
		return ""
	}
	return "\n" + strings.TrimSuffix(notes, "\n")
}

// NotUTF8 reports whether p is a text file in another encoding than UTF-8.
func NotUTF8(ctx context.Context, p tool.Path) bool { return encodingOf(ctx, p) != textfile.UTF8 }

// encodingOf gives UTF-8 for what is not a text that can be loaded.
func encodingOf(ctx context.Context, p tool.Path) textfile.Encoding {
	f, err := loadDisk(ctx, p)
	if err != nil {
		return textfile.UTF8
	}
	return f.format.encoding
}
