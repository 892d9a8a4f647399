package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
)

const (
	// maxFile is the size of the largest file that is held whole: to change it, or as an image or a PDF.
	maxFile = 16 << 20
	// editorReadTimeout is how long an editor has to hand over a buffer before the disk is used.
	editorReadTimeout = 5 * time.Second
	// An editor whose buffer differs from a file younger than lagWindow gets lagWait to catch up.
	lagWindow = 2 * time.Second
	lagWait   = 150 * time.Millisecond
)

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxFile>>20)

// snapshot is a file at one moment.
type snapshot struct {
	path tool.Path
	// exists is also true for a buffer that was never saved, for which info is nil.
	exists bool
	info   fs.FileInfo
	data   []byte
	// binary says what the file is, if it is not text.
	binary string
	text   string
	format format
	buffer bufferState
	// bufferBOM says that the editor hands over the byte order mark as part of the text.
	bufferBOM bool
	// bufferLF says that the editor hands over LF line ends, whichever the file has.
	bufferLF bool
}

// bufferState is how an editor's buffer stands to the disk.
type bufferState int

const (
	// notAsked: the editor offers no reading, or would not know the file's encoding.
	notAsked bufferState = iota
	unavailable
	saved
	// unsaved is the one state in which the text comes from the buffer.
	unsaved
	// stale: the disk changed, and the buffer has yet to follow.
	stale
	// conflicting: the disk changed under unsaved changes.
	conflicting
	// diverged: the buffer has missed a change of the disk, and whether it has changes of its own cannot be told.
	diverged
)

// observation is what the disk and the editor last had.
type observation struct {
	disk, buffer digest
	state        bufferState
}

func (s *session) editor() tool.Editor {
	if s.Editor == nil {
		return tool.Editor{}
	}
	return s.Editor()
}

// load takes a snapshot. That the file is missing is no error.
func (s *session) load(ctx context.Context, p tool.Path) (*snapshot, error) {
	f, err := loadDisk(ctx, p)
	if err != nil {
		return nil, err
	}
	if read := s.editor().ReadFile; read != nil && f.binary == "" && f.format.encoding == textfile.UTF8 {
		s.mergeBuffer(ctx, f, read)
	}
	return f, ctx.Err()
}

func loadDisk(ctx context.Context, p tool.Path) (*snapshot, error) {
	f := &snapshot{path: p}
	file, info, err := tool.Open(p.Real)
	if textfile.Missing(err) {
		return f, nil
	}
	if err != nil {
		return nil, textfile.Cause(err)
	}
	defer file.Close()
	if info.Size() > maxFile {
		return nil, errTooLarge
	}
	// Some files of /proc are regular, and yet wait for data.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, maxFile+1)); err != nil {
		return nil, textfile.Cause(err)
	}
	if data.Len() > maxFile {
		return nil, errTooLarge
	}
	f.exists = true
	f.info = info
	f.data = data.Bytes()
	var isText bool
	f.text, f.format, isText = decode(f.data)
	if !isText || mediaType(f.data) != "" {
		f.text = ""
		f.format = format{}
		f.binary = describeBinary(f.data, info.Size())
	}
	return f, nil
}

// mergeBuffer asks the editor for its buffer, and takes it as the text of f if it is the newer. An editor does not say
// whether a buffer is unsaved or merely behind, so that is told from which of the two changed since the last look.
func (s *session) mergeBuffer(ctx context.Context, f *snapshot, read func(context.Context, string) (string, error)) {
	buffer, ok := f.fetchBuffer(ctx, read)
	if !ok {
		f.buffer = unavailable
		return
	}
	now := observation{disk: digestOf(f.text), buffer: digestOf(buffer)}
	s.mu.Lock()
	before, known := s.buffers[f.path.Real]
	s.mu.Unlock()
	switch {
	case buffer == f.text:
		now.state = saved
	case !known || now.buffer != before.buffer:
		now.state = unsaved
		if before.state == conflicting {
			now.state = conflicting
		} else if before.state == stale || before.state == diverged ||
			now.disk != before.disk && f.info != nil && s.Commands.RanAt(f.info.ModTime()) {
			now.state = diverged
		}
		caughtUp := f.awaitReload(ctx, read)
		if caughtUp {
			now.state = saved
			now.buffer = now.disk
		}
	case now.disk == before.disk || before.state == diverged:
		now.state = before.state
	case before.state == unsaved || before.state == conflicting:
		now.state = conflicting
	default:
		now.state = stale
	}
	s.mu.Lock()
	s.buffers[f.path.Real] = now
	s.mu.Unlock()
	f.buffer = now.state
	if now.state == unsaved {
		f.text = buffer
		f.exists = true
	}
}

func (f *snapshot) fetchBuffer(ctx context.Context, read func(context.Context, string) (string, error)) (string, bool) {
	ctx, cancel := context.WithTimeout(ctx, editorReadTimeout)
	defer cancel()
	buffer, err := read(ctx, f.path.Shown)
	if err != nil || len(buffer) > maxFile {
		return "", false
	}
	buffer, f.bufferBOM = strings.CutPrefix(buffer, textfile.ByteOrderMark)
	f.bufferLF = !strings.Contains(buffer, "\r")
	buffer = toLF(buffer)
	// Editors that keep lines rather than text drop the last line end, or add one.
	if buffer+"\n" == f.text || buffer == f.text+"\n" {
		return f.text, true
	}
	if buffer != "" && strings.HasSuffix(f.text, "\n") && !strings.HasSuffix(buffer, "\n") {
		buffer += "\n"
	}
	return buffer, true
}

// awaitReload gives the editor a moment to load a file that was just written, and reports whether it did.
func (f *snapshot) awaitReload(ctx context.Context, read func(context.Context, string) (string, error)) bool {
	if f.info == nil || time.Since(f.info.ModTime()) > lagWindow {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(lagWait):
	}
	buffer, ok := f.fetchBuffer(ctx, read)
	return ok && buffer == f.text
}

// markBufferWritten records that a buffer's unsaved changes were written together with ours. now is saved if the write
// went through the editor, and stale if it went to the disk.
func (s *session) markBufferWritten(p tool.Path, now bufferState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o, ok := s.buffers[p.Real]; ok && (o.state == unsaved || o.state == stale) {
		o.state = now
		s.buffers[p.Real] = o
	}
}

// checkChangeable says why the text of f cannot be changed, if it cannot.
func (s *session) checkChangeable(f *snapshot) error {
	switch {
	case f.binary != "":
		return fmt.Errorf("%s is not text but %s", f.path.Short, f.binary)
	case f.buffer == conflicting:
		return fmt.Errorf("%s changed on disk while the editor has unsaved changes to it: ask the user to save or reload it", f.path.Short)
	case f.info != nil && f.info.Mode().Perm()&0o222 == 0:
		return fmt.Errorf("%s is read-only: if it is meant to change, make it writable first", f.path.Short)
	}
	return nil
}
