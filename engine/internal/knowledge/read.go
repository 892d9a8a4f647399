package knowledge

import (
	"errors"
	"fmt"
	"path/filepath"

	"bulkhead/internal/textfile"
)

const (
	maxFileSize = 256 << 10
	// maxTotalSize bounds what one Load reads, since that happens on every turn.
	maxTotalSize = 16 << 20
)

// read returns the text of a file that was found in one of the usual places.
func (l *loader) read(f boundary, path string) (string, error) {
	resolved, err := l.resolveFound(f, path)
	if err != nil {
		return "", err
	}
	return l.readResolved(resolved)
}

// resolveFound returns the real path of a file that was found in one of the usual places, if it may be read.
func (l *loader) resolveFound(f boundary, path string) (string, error) {
	resolved, err := f.resolve(path)
	// The user's own files are not checked, unless a link leads elsewhere: a rule that keeps the model out of ~/.claude
	// is not meant to hide the instructions that the user put there.
	if err != nil || f == "" && resolved == path {
		return resolved, err
	}
	if err := l.guard.CheckFound(resolved, path); err != nil {
		return "", fmt.Errorf("left out: %w", err)
	}
	return resolved, nil
}

// readResolved returns a file's text, and counts it against maxTotalSize. Secrets are masked here, before any of the
// text is cut.
func (l *loader) readResolved(resolved string) (string, error) {
	if l.bytesRead >= maxTotalSize {
		return "", fmt.Errorf("left out: the files before it take %d MiB together", maxTotalSize>>20)
	}
	data, err := textfile.ReadBytes(resolved, maxFileSize)
	l.bytesRead += len(data)
	if errors.Is(err, textfile.ErrTooLarge) {
		l.bytesRead += maxFileSize
	}
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", err
	}
	if textfile.IsLegacy(data) {
		l.report(resolved, errors.New("it is not UTF-8, so its letters beyond ASCII may be garbled: save it as UTF-8"))
		text += legacyNote(resolved)
	}
	return l.guard.Mask(text), nil
}

// legacyNote tells the model of a file that is not UTF-8. TOML has no place for it.
func legacyNote(path string) string {
	if equalsAnyFold(filepath.Ext(path), ".toml") {
		return ""
	}
	return "\n\n[This file is not UTF-8, so its letters beyond ASCII may be garbled.]"
}
