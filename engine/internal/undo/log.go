package undo

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"bulkhead/engine/internal/snapshot"
	"bulkhead/internal/textfile"
)

// maxLog bounds the earlier contents that one turn keeps, in bytes.
const maxLog = 1 << 30

var (
	errLogFull = fmt.Errorf("the turn changed more than the %d GiB that one turn's record holds", maxLog>>30)
	errDamaged = errors.New("its saved copy is damaged or gone")
)

// entry is a line of a log, in JSON. It is stored: add fields, and rename none.
type entry struct {
	// Hash and Size announce a content, whose bytes follow the line.
	Hash string `json:"hash,omitempty"`
	Size int64  `json:"size,omitempty"`
	// Changes replace the earlier ones of the same files.
	Changes []change `json:"changes,omitempty"`
	// Notes say what could not be recorded.
	Notes []string `json:"notes,omitempty"`
	// Commands is 1 as a command starts, and -1 once its changes are in the log.
	Commands int `json:"commands,omitempty"`
}

// turnLog is the file of one turn.
type turnLog struct {
	path     string
	size     int64
	contents map[string]extent // by hash
}

type extent struct{ offset, size int64 }

// record is what is known of a turn's changes.
type record struct {
	changes []change // by path
	notes   []string
	store   contentStore
}

// contentStore keeps contents by their hashes.
type contentStore interface {
	get(hash string) ([]byte, error)
	put(hash string, data []byte) error
}

func newLog(path string) *turnLog { return &turnLog{path: path, contents: map[string]extent{}} }

// append adds an entry and the bytes that follow it, whole or not at all.
func (l *turnLog) append(e entry, data []byte) error {
	flags := os.O_WRONLY // a log that has been evicted must not start again in the middle
	if l.size == 0 {
		flags |= os.O_CREATE
		if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(l.path, flags, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	line, _ := json.Marshal(e) // holds nothing that can fail to encode
	bytes := slices.Concat(line, []byte("\n"), data)
	if _, err := file.WriteAt(bytes, l.size); err != nil {
		return errors.Join(err, file.Truncate(l.size))
	}
	l.size += int64(len(bytes))
	return nil
}

func (l *turnLog) put(hash string, data []byte) error {
	if _, has := l.contents[hash]; has {
		return nil
	}
	size := int64(len(data))
	if err := l.append(entry{Hash: hash, Size: size}, data); err != nil {
		return fmt.Errorf("its content could not be saved: %w", textfile.Cause(err))
	}
	l.contents[hash] = extent{l.size - size, size}
	return nil
}

func (l *turnLog) get(hash string) ([]byte, error) {
	at, has := l.contents[hash]
	file, err := os.Open(l.path)
	if err != nil {
		return nil, errDamaged
	}
	defer file.Close()
	data := make([]byte, at.size)
	if _, err := file.ReadAt(data, at.offset); err != nil || !has || snapshot.Hash(data) != hash {
		return nil, errDamaged
	}
	return data, nil
}

// readLog reads a log as far as it is whole, and cuts off what a crash has left of a further entry.
func readLog(path string) (*record, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	l := newLog(path)
	r := &record{store: l}
	changes, commands := map[string]change{}, 0
	lines := bufio.NewReader(file)
	for {
		e, length, err := readEntry(lines)
		if errors.Is(err, errTorn) {
			break
		}
		if err != nil {
			return nil, err
		}
		l.size += length
		if e.Hash != "" {
			l.contents[e.Hash] = extent{l.size - e.Size, e.Size}
		}
		for _, c := range e.Changes {
			changes[string(c.Path)] = c
		}
		r.notes, commands = append(r.notes, e.Notes...), commands+e.Commands
	}
	if l.size < info.Size() {
		r.notes = append(r.notes, "The end of the turn's record is damaged, so its last changes may be missing here.")
		err = file.Truncate(l.size)
	}
	if commands > 0 {
		r.notes = append(r.notes, "What a command changed was not recorded, since bulkhead ended first or could not write to the disk.")
	}
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		r.changes = append(r.changes, changes[path])
	}
	return r, err
}

var errTorn = errors.New("no whole entry follows")

// readEntry reads an entry, and passes over the bytes that follow it. It returns the length of both.
func readEntry(r *bufio.Reader) (e entry, length int64, err error) {
	line, err := r.ReadBytes('\n')
	if err == nil {
		invalid := json.Unmarshal(line, &e)
		if invalid != nil || e.Size < 0 {
			err = errTorn
		}
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, r, e.Size)
	}
	if errors.Is(err, io.EOF) {
		err = errTorn
	}
	return e, int64(len(line)) + e.Size, err
}
