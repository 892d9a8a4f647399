package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // git's name for content, not a protection
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"bulkhead/engine/internal/git"
)

// loan names content that we need not copy because git has it.
type loan struct {
	object string
	// crlf says that the file is the object with every LF made CRLF.
	crlf bool
}

// loanFor returns the loan by which object gives data exactly, or the zero loan.
func loanFor(object string, data []byte) loan {
	if object == "" {
		return loan{}
	}
	if isObject(object, data) {
		return loan{object: object}
	}
	if pairs := bytes.Count(data, []byte("\r\n")); pairs > 0 && pairs == bytes.Count(data, []byte("\n")) &&
		isObject(object, bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))) {
		return loan{object: object, crlf: true}
	}
	return loan{}
}

func isObject(object string, data []byte) bool {
	hash := sha1.New() //nolint:gosec // as above
	if len(object) == 2*sha256.Size {
		hash = sha256.New()
	}
	_, _ = fmt.Fprintf(hash, "blob %d\x00", len(data))
	hash.Write(data)
	return hex.EncodeToString(hash.Sum(nil)) == object
}

// indexEntry is what git's index says of a file.
type indexEntry struct {
	object       string
	size         int64
	mtime, ctime int64
}

// parseIndex reads the output of ls-files --stage --debug -z. The indented lines, which git does not promise, follow
// the NUL of their entry. If they ever change, entries match no stamp, and files are hashed instead.
func parseIndex(r *bufio.Reader, found func(name string, e indexEntry)) error {
	var name string
	var e indexEntry
	return git.Each(0, func(record string) error {
		for strings.HasPrefix(record, " ") {
			var line string
			line, record, _ = strings.Cut(record, "\n")
			key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
			value, _, _ = strings.Cut(value, "\t")
			seconds, nanoseconds, _ := strings.Cut(value, ":")
			first, _ := strconv.ParseInt(seconds, 10, 64)
			second, _ := strconv.ParseInt(nanoseconds, 10, 64)
			switch key {
			case "ctime":
				e.ctime = first*int64(time.Second) + second
			case "mtime":
				e.mtime = first*int64(time.Second) + second
			case "size":
				e.size = first
				if name != "" {
					found(name, e)
				}
			}
		}
		head, path, _ := strings.Cut(record, "\t")
		name, e = "", indexEntry{}
		if fields := strings.Fields(head); len(fields) == 3 && fields[2] == "0" {
			name, e.object = path, strings.Clone(fields[1])
			found(name, e)
		}
		return nil
	})(r)
}

// vouches reports whether git, when it wrote its index at the given time, saw the file as it is now.
func (e indexEntry) vouches(st stamp, written int64) bool {
	sameTime := func(git, ours int64) bool { return git == ours || git == ours-ours%int64(time.Second) }
	return st.isFile() && e.size == st.size && sameTime(e.mtime, st.mtime) &&
		(st.ctime == 0 || sameTime(e.ctime, st.ctime)) && max(st.mtime, st.ctime) < written
}

// borrow finds what git knows of the files. For each it gives the object that it may be; where the file is sure to be
// that object, it completes the sighting.
func (g repositories) borrow(ctx context.Context, root string, files []*file) error {
	var written int64
	err := g.Run(ctx, root, "", git.Each('\n', func(index string) error {
		if !filepath.IsAbs(index) {
			index = filepath.Join(root, index)
		}
		written = stampOf(index).mtime
		return nil
	}), "rev-parse", "--git-path", "index")
	if err != nil {
		return err
	}
	byName := make(map[string]*file, len(files))
	for _, f := range files {
		byName[f.name] = f
	}
	var clean []*file
	var objects strings.Builder
	// A file with one of these attributes may differ from its object in any way, even at the same size.
	const unconverted = ":(attr:!filter !ident !working-tree-encoding)"
	err = g.Run(ctx, root, "", func(r *bufio.Reader) error {
		return parseIndex(r, func(name string, e indexEntry) {
			if f := byName[name]; f != nil {
				if f.object = e.object; e.vouches(f.stamp, written) {
					clean = append(clean, f)
					objects.WriteString(e.object + "\n")
				}
			}
		})
	}, "ls-files", "-z", "--stage", "--debug", "--", unconverted)
	if err != nil || len(clean) == 0 {
		return err
	}
	// What is left is the conversion of line ends, and that always changes the size.
	return g.Run(ctx, root, objects.String(), git.Each('\n', func(size string) error {
		if len(clean) == 0 {
			return errors.New("git gave more answers than were asked for")
		}
		if f := clean[0]; size == strconv.FormatInt(f.stamp.size, 10) {
			f.state, f.loan = state{Mode: f.stamp.mode}, loan{object: f.object}
		}
		clean = clean[1:]
		return nil
	}), "cat-file", "--buffer", "--batch-check=%(objectsize)")
}

// redeem turns the loans of files that have changed into copies of our own, since git may drop the objects.
func (s *Store) redeem(ctx context.Context, root string, files []*sighting) {
	var objects strings.Builder
	var wanted []*sighting
	for _, f := range files {
		if f.loan == (loan{}) {
			continue
		}
		f.state = state{Lost: "git no longer has its earlier content"}
		if f.stamp.size > s.limits.file {
			f.state.Lost = fmt.Sprintf("it is larger than %d MiB", s.limits.file>>20)
			continue
		}
		objects.WriteString(f.loan.object + "\n")
		wanted = append(wanted, f)
	}
	if len(wanted) == 0 {
		return
	}
	// After a failure the rest stay lost, and say so when someone asks for them.
	_ = s.git.Run(ctx, root, objects.String(), func(r *bufio.Reader) error {
		for _, f := range wanted {
			header, err := r.ReadString('\n')
			if err != nil {
				return err
			}
			size, err := strconv.ParseInt(strings.TrimSpace(header), 10, 64)
			if err != nil {
				continue // missing
			}
			data := make([]byte, min(size, f.stamp.size)+1)
			if _, err := io.ReadFull(r, data); err != nil || !isObject(f.loan.object, data[:len(data)-1]) {
				return errors.New("git gave another object")
			}
			if data = data[:size]; f.loan.crlf {
				data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
			}
			f.state, f.loan = s.keep(f.stamp.mode, data, nil), loan{}
		}
		return nil
	}, "cat-file", "--buffer", "--batch=%(objectsize)")
}
