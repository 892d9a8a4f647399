package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"bulkhead/engine/internal/tool"
)

const (
	// pageLines is how many lines a read gives unless told.
	pageLines = 2000
	// maxLine is how many bytes of a line are shown, unless that line alone is asked for.
	maxLine = 2000
	// pageBytes leaves room for a page's notes.
	pageBytes = tool.MaxOutput - 1024
)

// page is the numbered lines that one read gives.
type page struct {
	header, footer string
	// first is the number of the first of lines. Each has its number and its line end.
	first int
	lines []string
	// more says that lines follow the page. total is how many there are in all, or 0 if they were not counted.
	more    bool
	total   int
	secrets secrets
	// invalid says that lines had bytes that are not UTF-8.
	invalid bool
}

// readPage numbers the lines that args asks for. With count it reads on, to say how many there are.
func readPage(ctx context.Context, from io.Reader, args readArgs, count bool, hidden secrets) (page, error) {
	limit := cmp.Or(args.Limit, pageLines)
	width := maxLine
	if limit == 1 {
		width = pageBytes - 100
	}
	pg := page{first: max(args.Offset, 1), secrets: hidden}
	r := bufio.NewReaderSize(from, pageBytes)
	total, size := 0, 0
	for !pg.more || count {
		wanted := !pg.more && total+1 >= pg.first
		line, err := nextLine(ctx, r, wanted, width, hidden)
		if errors.Is(err, io.EOF) {
			pg.total = total
			break
		}
		if err != nil {
			return page{}, err
		}
		total++
		switch {
		case !wanted:
		case len(pg.lines) == limit, len(pg.lines) > 0 && size+len(strings.ToValidUTF8(line, "\uFFFD")) > pageBytes:
			pg.more = true
		default:
			pg.invalid = pg.invalid || !utf8.ValidString(line)
			numbered := fmt.Sprintf("%d\t%s\n", total, strings.ToValidUTF8(line, "\uFFFD"))
			pg.lines = append(pg.lines, numbered)
			size += len(numbered)
		}
	}
	if total > 0 && len(pg.lines) == 0 {
		return page{}, fmt.Errorf("offset %d is past its end: it has %d lines", pg.first, total)
	}
	return pg, nil
}

func (pg page) result() tool.Result {
	result := tool.Text(pg.String())
	result.Shorten = pg.shorten
	return result
}

func (pg page) String() string {
	if len(pg.lines) == 0 {
		return pg.header + "[Empty.]\n" + pg.footer
	}
	text := pg.header + strings.Join(pg.lines, "")
	if pg.more {
		text += pg.continuation()
	}
	return text + pg.footer
}

// continuation tells the model where the next page starts.
func (pg page) continuation() string {
	last := pg.first + len(pg.lines) - 1
	if pg.total == 0 {
		return fmt.Sprintf("[Lines %d-%d. Continue with offset %d.]\n", pg.first, last, last+1)
	}
	return fmt.Sprintf("[Lines %d-%d of %d. Continue with offset %d.]\n", pg.first, last, pg.total, last+1)
}

// shorten returns the page with as many whole lines as fit in limit bytes. If none does, it gives the start of the
// first, so that the next offset always lies further on.
func (pg page) shorten(limit int) string {
	if whole := pg.String(); len(whole) <= limit || len(pg.lines) == 0 {
		return whole
	}
	room := limit - len(pg.header) - len(pg.continuation()) - len(pg.footer)
	fitting := 0
	for fitting < len(pg.lines) && len(pg.lines[fitting]) <= room {
		room -= len(pg.lines[fitting])
		fitting++
	}
	kept := pg.lines[:fitting]
	if fitting == 0 {
		kept = []string{shortenLine(pg.lines[0], room, pg.secrets)}
	}
	pg.more = pg.more || len(kept) < len(pg.lines)
	pg.lines = kept
	return pg.String()
}

// shortenLine cuts a numbered line to about limit bytes.
func shortenLine(line string, limit int, hidden secrets) string {
	const note = "… [the rest of this line does not fit: use grep or bash]\n"
	number, text, _ := strings.Cut(line, "\t")
	if len(text) <= len(note) {
		return line
	}
	start := hidden.head(text, max(limit-len(number)-len("\t")-len(note), 0))
	return number + "\t" + start + note
}

// nextLine consumes a line of any length, and if it is wanted returns it cut to width.
func nextLine(ctx context.Context, r *bufio.Reader, wanted bool, width int, hidden secrets) (string, error) {
	// What lies just past the width shows whether a character or a secret crosses it.
	keep := width + 1 + hidden.longest()
	var start []byte
	length := 0
	for {
		piece, more, err := r.ReadLine()
		if err != nil && length == 0 {
			return "", err
		}
		if wanted {
			start = append(start, piece[:min(len(piece), keep-len(start))]...)
		}
		length += len(piece)
		if err := ctx.Err(); err != nil {
			return "", err
		}
		if !more {
			break
		}
	}
	line := hidden.head(string(start), width)
	if cut := length - len(line); wanted && cut > 0 {
		hint := "read this line alone, with limit 1"
		if width > maxLine {
			hint = "use grep or bash"
		}
		line += fmt.Sprintf("… [%d more bytes: %s]", cut, hint)
	}
	return line, nil
}
