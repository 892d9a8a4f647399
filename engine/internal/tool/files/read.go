package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
)

const (
	// pageLines is how many lines a read gives unless told.
	pageLines = 2000
	// maxLine is how many bytes of a line are shown, unless that line alone is asked for.
	maxLine = 2000
	// pageBytes leaves room for a page's notes.
	pageBytes = tool.MaxOutput - 1024
)

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (s *session) readTool() *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("read",
			"Read a text file (as numbered lines, up to 2000 at a time), an image or a PDF, or list a folder. "+
				"Paths are absolute or relative to the working folder. Read several files in parallel.",
			`{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer","description":"First line, from 1"},`+
				`"limit":{"type":"integer","description":"Number of lines"}},"required":["path"]}`),
		Kind: tool.KindRead, Parallel: true, Prepare: s.prepareRead,
	}
}

func (s *session) prepareRead(_ context.Context, raw json.RawMessage) (*tool.Call, error) {
	args, err := tool.Decode[readArgs](raw)
	if err != nil {
		return nil, err
	}
	if args.Offset < 0 || args.Limit < 0 {
		return nil, errors.New(`"offset" and "limit" cannot be negative: lines count from 1`)
	}
	p, err := s.Resolve(args.Path)
	if err != nil {
		return nil, err
	}
	return &tool.Call{
		Title:     "Read " + s.Title(p),
		Locations: []tool.Location{{Path: p.Shown, Line: args.Offset}},
		Needs:     []permission.Need{p.Need("read", permission.Read)},
		Run: func(ctx context.Context, r tool.Runtime) (tool.Result, error) {
			if err := p.Recheck(); err != nil {
				return tool.Result{}, err
			}
			result, err := s.read(ctx, r, p, args)
			if err != nil {
				err = fmt.Errorf("cannot read %s: %w", p.Short, textfile.Cause(err))
			}
			return result, err
		},
	}, nil
}

func (s *session) read(ctx context.Context, r tool.Runtime, p tool.Path, args readArgs) (tool.Result, error) {
	if info, err := os.Stat(p.Real); err == nil && info.IsDir() {
		return list(ctx, p, args)
	}
	f, err := s.load(ctx, p)
	switch {
	case errors.Is(err, errTooLarge):
		return stream(ctx, p, args)
	case err != nil:
		return tool.Result{}, err
	case !f.exists:
		return tool.Result{}, fmt.Errorf("there is no such file%s", similarNames(r, p))
	case mediaType(f.data) != "":
		media := model.Part{Kind: model.KindMedia, MIME: mediaType(f.data), Data: f.data, Name: filepath.Base(p.Shown)}
		return tool.Result{Content: []model.Part{media}}, nil
	case f.binary != "":
		return tool.Text(p.Short + " is " + f.binary + "."), nil
	}
	text, err := page(ctx, strings.NewReader(f.text), args, true)
	if err != nil {
		return tool.Result{}, err
	}
	s.markSeen(f)
	if f.buffer == conflicting || f.buffer == diverged {
		text += "[This is the file on disk. The editor holds another version, which the user should save or reload.]\n"
	}
	return tool.Text(text), nil
}

// stream pages through a file that is too large to hold.
func stream(ctx context.Context, p tool.Path, args readArgs) (tool.Result, error) {
	file, info, err := tool.Open(p.Real)
	if err != nil {
		return tool.Result{}, err
	}
	defer file.Close()
	r := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), sniffLength)
	head, _ := r.Peek(sniffLength)
	if mediaType(head) != "" {
		return tool.Result{}, fmt.Errorf("%w: make a smaller copy", errTooLarge)
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return tool.Text(p.Short + " is " + describeBinary(head, info.Size()) + "."), nil
	}
	text, err := page(ctx, r, args, false)
	return tool.Text(text), err
}

// page numbers the lines that args asks for. With count it reads on, to say how many there are.
func page(ctx context.Context, from io.Reader, args readArgs, count bool) (string, error) {
	first, limit, width := max(args.Offset, 1), cmp.Or(args.Limit, pageLines), maxLine
	if limit == 1 {
		width = pageBytes - 100
	}
	var out strings.Builder
	r := bufio.NewReaderSize(from, pageBytes)
	lines, last, full := 0, 0, false
	for ; !full || count; lines++ {
		wanted := !full && lines+1 >= first
		line, err := nextLine(ctx, r, wanted, width)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		if full = full || wanted && (lines+1-first >= limit || out.Len()+len(line) > pageBytes && last > 0); wanted && !full {
			last = lines + 1
			fmt.Fprintf(&out, "%d\t%s\n", last, line)
		}
	}
	switch {
	case lines == 0:
		return "[Empty.]\n", nil
	case last == 0:
		return "", fmt.Errorf("offset %d is past its end: it has %d lines", first, lines)
	case full && count:
		fmt.Fprintf(&out, "[Lines %d-%d of %d. Continue with offset %d.]\n", first, last, lines, last+1)
	case full:
		fmt.Fprintf(&out, "[Lines %d-%d. Continue with offset %d.]\n", first, last, last+1)
	}
	return out.String(), nil
}

// nextLine consumes a line of any length, and if it is wanted returns it cut to width.
func nextLine(ctx context.Context, r *bufio.Reader, wanted bool, width int) (line string, err error) {
	length := 0
	for more := true; more; {
		var piece []byte
		if piece, more, err = r.ReadLine(); err != nil && length == 0 {
			return "", err
		}
		if wanted && length == 0 {
			line = tool.Head(string(piece[:min(len(piece), width+1)]), width)
		}
		length += len(piece)
		if err := ctx.Err(); err != nil {
			return "", err
		}
	}
	if cut := length - len(line); wanted && cut > 0 {
		hint := "read this line alone, with limit 1"
		if width > maxLine {
			hint = "use grep or bash"
		}
		line += fmt.Sprintf("… [%d more bytes: %s]", cut, hint)
	}
	return strings.ToValidUTF8(line, "\uFFFD"), nil
}

func list(ctx context.Context, p tool.Path, args readArgs) (tool.Result, error) {
	entries, err := os.ReadDir(p.Real)
	if err != nil {
		return tool.Result{}, err
	}
	var names strings.Builder
	for _, e := range entries {
		names.WriteString(tool.OneLine(e.Name()))
		if e.IsDir() {
			names.WriteByte('/')
		}
		names.WriteByte('\n')
	}
	text, err := page(ctx, strings.NewReader(names.String()), args, true)
	return tool.Text("[" + p.Short + " is a folder.]\n" + text), err
}

// similarNames suggests the neighbours that a missing file may be a slip for.
func similarNames(r tool.Runtime, p tool.Path) string {
	dir, name := filepath.Split(p.Real)
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, e := range entries {
		need := permission.Need{Action: "read", Class: permission.Read, Resource: dir + e.Name()}
		if len(names) < 3 && similarity(strings.ToLower(name), strings.ToLower(e.Name())) > 0.6 && r.Allowed(need) {
			names = append(names, tool.OneLine(e.Name()))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; its folder has " + strings.Join(names, ", ")
}
