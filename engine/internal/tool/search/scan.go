package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
)

const (
	chunkSize = 128 << 10
	// maxChunk is the longest line that is searched in one piece, and the most that is searched of a UTF-16 file.
	maxChunk = 16 << 20
)

// line is a line to show: a match, or its context.
type line struct {
	number  int
	text    string
	matches bool
}

// scanner searches one file after another, in chunks, with one buffer.
type scanner struct {
	*query
	matcher
	buffer []byte

	// The rest is about the file at hand. number is that of the chunk's first line.
	lines         []line
	found, number int
	// contextLeft is how many lines of context are still to be shown after the last match.
	contextLeft int
	limitations
	// validate has all of the file checked for UTF-8, and not only the lines that are shown.
	validate bool
}

// limitations is what kept a file from being searched whole.
type limitations struct{ binary, cut, notUTF8 bool }

func newScanner(q *query) *scanner {
	m := matcher{automaton: newAutomaton(q.prog), needles: q.needles, next: make([]int, len(q.needles))}
	return &scanner{query: q, matcher: m, buffer: make([]byte, chunkSize)}
}

// scan searches the file at path, and leaves in s the lines to show and how many of them match.
func (s *scanner) scan(ctx context.Context, path string, validate bool) error {
	s.lines = nil
	s.found = 0
	s.number = 1
	s.contextLeft = 0
	s.limitations = limitations{}
	s.validate = validate
	// The walk saw a regular file, but it may be a pipe by now.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	// This fails, harmlessly, unless the file is of a kind that can make a read wait.
	if deadline, ok := ctx.Deadline(); ok {
		if err := f.SetReadDeadline(deadline); err == nil {
			defer context.AfterFunc(ctx, func() { _ = f.Close() })()
		}
	}
	return s.read(ctx, f, true)
}

func (s *scanner) read(ctx context.Context, r io.Reader, raw bool) error {
	// The first kept bytes of the buffer are left from the last chunk. Up to the index from they are searched lines,
	// which may be needed as context. After that comes an unfinished line.
	for kept, from := 0, 0; s.found < s.limit && ctx.Err() == nil; raw = false {
		n, err := io.ReadFull(r, s.buffer[kept:len(s.buffer)-1])
		atEnd := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !atEnd {
			return err
		}
		data := s.buffer[:kept+n]
		if raw && s.needsDecoding(data, atEnd) {
			return s.decode(ctx, data, r)
		}
		end := bytes.LastIndexByte(data, '\n') + 1
		split := end == from && len(s.buffer) >= maxChunk
		switch {
		case end < len(data) && atEnd:
			data = append(data, '\n')
			end = len(data)
		case end < len(data) && split:
			at := s.splitPoint(data, from)
			data = slices.Insert(data, at, '\n')
			end = at + 1
		}
		if s.validate && !utf8.Valid(data[from:end]) {
			s.notUTF8 = true
		}
		s.search(ctx, data[:end], from)
		if atEnd {
			break
		}
		keep := linesBack(data, end, s.context)
		if split || end-keep > maxChunk/2 {
			keep = end
		}
		s.number += bytes.Count(data[:keep], []byte("\n"))
		if split {
			s.number--
		}
		kept, from = len(data)-keep, end-keep
		if kept > len(s.buffer)/2 && len(s.buffer) < maxChunk {
			s.buffer = make([]byte, 2*len(s.buffer))
		}
		copy(s.buffer, data[keep:])
	}
	return nil
}

// splitPoint returns where to split an overlong line that starts at from: inside neither a character nor what may be a
// secret.
func (s *scanner) splitPoint(data []byte, from int) int {
	start := max(from, len(data)-chunkSize)
	tail := string(data[start:])
	tail = tool.Head(tail, len(tail)-1)
	return start + tool.SecretStart(tail, s.secrets)
}

// needsDecoding reports whether a file that starts with head is anything but plain UTF-8, as far as that matters.
func (s *scanner) needsDecoding(head []byte, whole bool) bool {
	return bytes.IndexByte(head, 0) >= 0 || hasBOM(head) || s.beyondASCII && whole && !utf8.Valid(head) ||
		bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0
}

func hasBOM(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) || bytes.HasPrefix(head, []byte("\uFEFF"))
}

func (s *scanner) decode(ctx context.Context, head []byte, rest io.Reader) error {
	if text, ok := bytes.CutPrefix(head, []byte("\uFEFF")); ok {
		return s.read(ctx, io.MultiReader(bytes.NewReader(bytes.Clone(text)), rest), false)
	}
	// A zero means binary data, unless it is the upper half of a first character in UTF-16.
	if _, err := textfile.Decode(head[:min(len(head), 512)]); err != nil || !hasBOM(head) && bytes.IndexByte(head, 0) > 1 {
		s.binary = true
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(head), rest), maxChunk+1))
	if err != nil {
		return err
	}
	s.cut = len(data) > maxChunk
	data = data[:min(len(data), maxChunk)]
	text, err := textfile.Decode(data)
	s.binary = err != nil
	// A file of unknown encoding is searched as read shows it, which may be wrong beyond ASCII.
	s.notUTF8 = textfile.IsLegacy(data)
	if s.cut {
		text = text[:tool.SecretStart(text, s.secrets)]
	}
	return s.read(ctx, strings.NewReader(text), false)
}

// linesBack returns the start of the nth line before the one that starts at the index at.
func linesBack(text []byte, at, n int) int {
	for ; n > 0 && at > 0; n-- {
		at = bytes.LastIndexByte(text[:at-1], '\n') + 1
	}
	return at
}

func lineAround(text []byte, at int) (start, end int) {
	return bytes.LastIndexByte(text[:at], '\n') + 1, at + bytes.IndexByte(text[at:], '\n') + 1
}

// search notes the matches in text, which is whole lines, from the index from on.
func (s *scanner) search(ctx context.Context, text []byte, from int) {
	counted := 0
	number := s.number
	show := func(start, focus int, matches bool) (end int) {
		_, end = lineAround(text, start)
		if s.count && len(s.lines) > 0 {
			return end // the first line stands for the file
		}
		number += bytes.Count(text[counted:start], []byte("\n"))
		counted = start
		if len(s.lines) == 0 || number > s.lines[len(s.lines)-1].number || matches {
			shown := excerpt(string(text[start:end]), focus-start, s.secrets)
			if !utf8.ValidString(shown) {
				s.notUTF8 = true
			}
			s.lines = append(s.lines, line{number, strings.ToValidUTF8(shown, "\uFFFD"), matches})
		}
		return end
	}
	for i := range s.next {
		s.next[i] = -1
	}
	for shown := 0; ; {
		at := -1
		if s.found < s.limit {
			at = s.nextMatch(ctx, text, from)
		}
		start := len(text)
		if at >= 0 {
			start, _ = lineAround(text, at)
		}
		for ; s.contextLeft > 0 && from < start; s.contextLeft-- {
			from = show(from, from, false)
			shown = from
		}
		if at < 0 {
			return
		}
		for before := max(linesBack(text, start, s.context), shown); before < start; {
			before = show(before, before, false)
		}
		from = show(start, at, true)
		shown = from
		s.found++
		s.contextLeft = s.context
	}
}

// nextMatch returns the index at which the first match from the line at the index from on ends, or -1.
func (m *matcher) nextMatch(ctx context.Context, text []byte, from int) int {
	for from < len(text) {
		end := len(text)
		if m.needles != nil {
			at := m.nextNeedle(text, from)
			if at == len(text) {
				break
			}
			from, end = lineAround(text, at)
		}
		if at := m.find(ctx, text[from:end]); at >= 0 {
			return from + at
		}
		from = end
	}
	return -1
}
