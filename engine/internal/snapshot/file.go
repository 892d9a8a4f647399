package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"bulkhead/internal/textfile"
)

// stamp is what stat says of a file. The zero stamp is no file.
type stamp struct {
	size, mtime, ctime int64
	mode               fs.FileMode
}

func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	switch {
	case textfile.Missing(err):
		return stamp{}
	case err != nil:
		return stamp{mode: fs.ModeIrregular} // unknown must not pass for absent, or undo would remove it
	}
	return stamp{size: info.Size(), mtime: info.ModTime().UnixNano(), ctime: changeTime(info), mode: info.Mode()}
}

func (s stamp) isFile() bool { return s != stamp{} && !s.mode.IsDir() }

// settled reports whether any write after now would change the stamp. File times move in ticks, on some systems of
// two seconds.
func (s stamp) settled(now time.Time) bool {
	last, tick := max(s.mtime, s.ctime), 50*time.Millisecond
	if last%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return last < now.Add(-tick).UnixNano()
}

// sighting is a file at one moment.
type sighting struct {
	stamp stamp
	// settled says that the file is still the same for as long as its stamp is.
	settled bool
	state   state
	// loan is set, in place of the state's hash, when git has the content.
	loan loan
}

// same reports whether two sightings show the same file, as far as can be told.
func (s sighting) same(o sighting) bool {
	if s.state.Lost != "" || o.state.Lost != "" {
		return s.stamp == o.stamp
	}
	return s.state == o.state && s.loan == o.loan
}

// read returns a file's content, or a link's target.
func (s *Store) read(path string, st stamp) ([]byte, error) {
	switch {
	case st.mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return []byte(target), err
	case !st.mode.IsRegular():
		return nil, errors.New("it is not an ordinary file, or cannot be reached")
	case st.size > s.limits.file:
		return nil, fmt.Errorf("it is larger than %d MiB", s.limits.file>>20)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, textfile.Cause(err)
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, st.size+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, st.size+1)); err != nil {
		return nil, textfile.Cause(err)
	}
	if int64(data.Len()) != st.size {
		return nil, errors.New("it was being written")
	}
	return data.Bytes(), nil
}

// sight looks at a file and keeps its content.
func (s *Store) sight(path string) sighting {
	seen := sighting{stamp: stampOf(path)}
	if seen.stamp.isFile() {
		data, err := s.read(path, seen.stamp)
		seen.state = s.keep(seen.stamp.mode, data, err)
	}
	return seen
}

// keep stores data, unless err says that there is none.
func (s *Store) keep(mode fs.FileMode, data []byte, err error) state {
	var hash string
	if err == nil {
		hash, err = s.blobs.put(data, s.limits.store)
	}
	if err != nil {
		return state{Lost: textfile.Cause(err).Error()}
	}
	return state{Mode: mode, Hash: hash}
}

// resolve returns path without links, and the longest part of that which exists.
func resolve(path string) (resolved, existing string) {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real, real
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path, path
	}
	resolved, existing = resolve(parent)
	return filepath.Join(resolved, filepath.Base(path)), existing
}
