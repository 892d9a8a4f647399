package files

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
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
				return tool.Result{}, fmt.Errorf("cannot read %s: %w", tool.OneLine(p.Short), textfile.Cause(err))
			}
			return result, nil
		},
	}, nil
}

func (s *session) read(ctx context.Context, r tool.Runtime, p tool.Path, args readArgs) (tool.Result, error) {
	if info, err := os.Stat(p.Real); err == nil && info.IsDir() {
		return s.list(ctx, p, args)
	}
	f, err := s.load(ctx, p)
	switch {
	case errors.Is(err, errTooLarge):
		return s.stream(ctx, p, args)
	case err != nil:
		return tool.Result{}, err
	case !f.exists:
		return tool.Result{}, errors.New("there is no such file." + s.Suggest(r, p))
	case mediaType(f.data) != "":
		media := model.Part{Kind: model.KindMedia, MIME: mediaType(f.data), Data: f.data, Name: filepath.Base(p.Shown)}
		result := tool.Result{Content: []model.Part{media}}
		if p.Lookalike {
			result.Content = append(result.Content, model.Text(nameNote(p)))
		}
		return result, nil
	case f.binary != "":
		return tool.Text(p.Short + " is " + f.binary + "." + onNewLine(nameNote(p))), nil
	}
	pg, err := readPage(ctx, strings.NewReader(s.secrets().mask(f.text)), args, true, s.secrets())
	if err != nil {
		return tool.Result{}, err
	}
	s.markSeen(f)
	pg.footer = nameNote(p) + encodingNote(p, f.format.encoding)
	if f.buffer == conflicting || f.buffer == diverged {
		pg.footer += "[This is the file on disk. The editor holds another version, which the user should save or reload.]\n"
	}
	return pg.result(), nil
}

// stream pages through a file that is too large to hold.
func (s *session) stream(ctx context.Context, p tool.Path, args readArgs) (tool.Result, error) {
	file, info, err := tool.Open(p.Real)
	if err != nil {
		return tool.Result{}, err
	}
	defer file.Close()
	r, e := decodeStream(file)
	head, _ := r.Peek(sniffLength)
	if mediaType(head) != "" {
		return tool.Result{}, fmt.Errorf("%w: make a smaller copy", errTooLarge)
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return tool.Text(p.Short + " is " + describeBinary(head, info.Size()) + "." + onNewLine(nameNote(p))), nil
	}
	pg, err := readPage(ctx, r, args, false, s.secrets())
	if err != nil {
		return tool.Result{}, err
	}
	if pg.invalid {
		e = textfile.Mixed
	} else if slices.ContainsFunc(pg.lines, func(line string) bool { return textfile.Detect([]byte(line)) == textfile.ISO2022 }) {
		e = textfile.ISO2022
	}
	pg.footer = nameNote(p) + encodingNote(p, e)
	return pg.result(), nil
}

// decodeStream reads a file by its byte order mark. Without one, it is taken for UTF-8 until a page shows otherwise.
func decodeStream(file io.Reader) (*bufio.Reader, textfile.Encoding) {
	r := bufio.NewReaderSize(file, sniffLength)
	mark, _ := r.Peek(len(textfile.ByteOrderMark))
	e := textfile.Detect(mark)
	switch {
	case string(mark) == textfile.ByteOrderMark:
		_, _ = r.Discard(len(mark)) // it has been read already
	case e == textfile.UTF16LE, e == textfile.UTF16BE:
		return bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), sniffLength), e
	}
	return r, textfile.UTF8
}

func (s *session) list(ctx context.Context, p tool.Path, args readArgs) (tool.Result, error) {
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
	pg, err := readPage(ctx, strings.NewReader(names.String()), args, true, s.secrets())
	if err != nil {
		return tool.Result{}, err
	}
	pg.header = "[" + tool.OneLine(p.Short) + " is a folder.]\n"
	pg.footer = nameNote(p)
	return pg.result(), nil
}
