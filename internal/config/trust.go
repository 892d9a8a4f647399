package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/internal/checkout"
	"bulkhead/internal/config/jsonc"
)

// ErrChanged is the error for trusting settings that are no longer what the user was shown.
var ErrChanged = errors.New("the project's settings changed after they were shown: look at them again")

// trustRequest is one project file's claim to be trusted.
type trustRequest struct {
	file     string
	identity string
	// digest covers the file's place, since the same command means another program in another clone, and its values
	// but not its comments or layout.
	digest string
	// ownDigest is the digest for this worktree alone, which is how release 0.1.0 stored trust.
	ownDigest string
	asks      []string
}

func newTrustRequest(s source, root *jsonc.Value) trustRequest {
	shared, own := s.identities()
	content := root.String()
	return trustRequest{file: s.path, identity: shared, digest: digestOf(shared, content), ownDigest: digestOf(own, content)}
}

// identities returns the file's path in the repository's main checkout, and in its own. Both are the same by whatever link
// the project is reached. The file's own links are not followed, or a clone could borrow the trust of another project's file.
func (s source) identities() (shared, own string) {
	folder, err := filepath.EvalSymlinks(s.project)
	if err != nil {
		return s.path, s.path
	}
	name := strings.TrimPrefix(s.path, s.project)
	return filepath.Join(checkout.InMain(folder), name), filepath.Join(folder, name)
}

func digestOf(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

func summarize(requests []trustRequest) *Untrusted {
	if len(requests) == 0 {
		return nil
	}
	var files, digests, lines []string
	for _, r := range requests {
		files, digests = append(files, r.file), append(digests, r.digest)
		lines = append(lines, printable(r.file)+":")
		for _, ask := range r.asks {
			lines = append(lines, "- "+printable(ask))
		}
	}
	return &Untrusted{Digest: digestOf(digests...), Files: files, Summary: strings.Join(lines, "\n")}
}

// Trust records that the user trusts the content that [Untrusted.Digest] stood for. With nothing left to trust it does
// nothing, and if the files have changed since, it fails with [ErrChanged].
func (l *Loader) Trust(dir, digest string) error {
	c := l.load(dir)
	switch {
	case c.settings.Untrusted == nil:
		return nil
	case c.settings.Untrusted.Digest != digest:
		return ErrChanged
	}
	return l.trusted.update(func(trusted map[string]string) {
		for _, r := range c.waiting {
			trusted[r.digest] = r.identity
		}
	})
}

// Untrust withdraws trust from every version of the project files that apply to dir.
func (l *Loader) Untrust(dir string) error {
	list := l.load(dir).sources
	return l.trusted.update(func(trusted map[string]string) {
		maps.DeleteFunc(trusted, func(_, identity string) bool {
			return slices.ContainsFunc(list, func(s source) bool {
				shared, own := s.identities()
				return s.project != "" && (identity == shared || identity == own)
			})
		})
	})
}
