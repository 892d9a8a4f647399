// Package logfile writes bulkhead's log to a private file that any number of processes share.
//
// Nothing is created until the first entry. A log that cannot be written is dropped in silence: stdout carries the
// protocol, and some editors show any stderr as an error.
package logfile

import (
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"bulkhead/internal/textfile"
)

// maxSize is the size at which the log becomes the one older log that is kept.
const maxSize = 8 << 20

// Path returns where the log of that data folder is.
func Path(dataDir string) string { return filepath.Join(dataDir, "logs", "bulkhead.log") }

// New returns a logger for that data folder. The level is debug, info, warn, error or off; anything else means info.
// There is nothing to flush or close.
func New(dataDir, level string) *zap.Logger {
	if level == "off" {
		return zap.NewNop()
	}
	least, err := zapcore.ParseLevel(level)
	if err != nil {
		least = zapcore.InfoLevel
	}
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime = zapcore.ISO8601TimeEncoder
	format.EncodeDuration = zapcore.StringDurationEncoder
	core := zapcore.NewCore(zapcore.NewJSONEncoder(format), zapcore.AddSync(file{Path(dataDir), maxSize}), least)
	return zap.New(core, zap.ErrorOutput(zapcore.AddSync(io.Discard)), zap.Fields(zap.Int("pid", os.Getpid())))
}

// file is opened anew for each entry. That costs microseconds, and in return no process goes on writing to a file that
// another has rotated or the user has deleted, and none holds it open against a rename on Windows.
type file struct {
	path  string
	limit int64
}

// Write appends one entry in one system call, so that the entries of different processes do not interleave.
func (f file) Write(entry []byte) (int, error) {
	if f.full() {
		f.rotate()
	}
	out, err := f.open()
	if err != nil {
		if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
			return 0, err
		}
		out, err = f.open()
		if err != nil {
			return 0, err
		}
	}
	defer out.Close()
	return out.Write(entry)
}

func (f file) open() (*os.File, error) {
	return textfile.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func (f file) full() bool {
	info, err := os.Stat(f.path)
	return err == nil && info.Size() >= f.limit
}

// rotate looks again under the lock: a second rename would replace the older log with an almost empty one. Whoever
// does not get the lock leaves the job to its holder.
func (f file) rotate() {
	lock := flock.New(f.path + ".lock")
	defer lock.Close()
	if held, _ := lock.TryLock(); held && f.full() {
		_ = os.Rename(f.path, f.path+".1") // tried again at the next entry
	}
}
