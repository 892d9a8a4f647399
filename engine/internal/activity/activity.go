// Package activity tells a call which files other sessions may have changed while it ran, in this process or another.
//
// Each running call has a file in a shared folder. Its first line is the call's claim: the files and folders that it
// may change. A call that ends appends what it did change to the files of the other sessions' calls, and only then
// removes its own. So a call that first lists the folder and then reads its own file misses nobody, and needs no lock.
package activity

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/scratch"
)

// Kind says what a session is doing. Other processes read these values.
type Kind string

// The kinds.
const (
	// Edit writes the files that it names, and no others.
	Edit    Kind = "edit"
	Command Kind = "command"
	// Job is a command that goes on after its call.
	Job Kind = "job"
	// Server is a call to an MCP server that may change things.
	Server Kind = "server"
)

// Claim says that a session may change, or may have changed, these files and all below these folders.
type Claim struct {
	Session string `json:"session"`
	Kind    Kind   `json:"kind"`
	// Paths are absolute, and have no links in their folders.
	Paths []string `json:"paths"`
}

// Board is the folder of running calls, as one process uses it. It is safe for concurrent use.
type Board struct {
	Dir   string
	Owner *scratch.Owner
}

// Activity is a running call. It is for one goroutine at a time.
type Activity struct {
	board  Board
	path   string
	claim  Claim
	others Others
	failed error // why some of others may be missing
}

// Begin announces a call, which must change nothing before that. The caller must call End.
func (b Board) Begin(claim Claim) (*Activity, error) {
	b.endAbandoned()
	path, err := b.Owner.Path(b.Dir)
	if err != nil {
		return nil, err
	}
	claim.Paths = foldAll(claim.Paths)
	line, _ := json.Marshal(claim) // holds nothing that can fail to encode
	if err := os.WriteFile(path, append(line, '\n'), 0o600); err != nil {
		_ = os.Remove(path)
		return nil, err
	}
	return &Activity{board: b, path: path, claim: claim, others: Others{}}, nil
}

// endAbandoned ends the calls of processes that were killed. What they changed is not known, so everything that they
// claimed counts as changed.
func (b Board) endAbandoned() {
	entries, _ := os.ReadDir(b.Dir) // Report tells of a folder that cannot be read
	for _, entry := range entries {
		if !b.Owner.Abandoned(entry.Name()) {
			continue
		}
		a := &Activity{board: b, path: filepath.Join(b.Dir, entry.Name()), others: Others{}}
		a.claim, _ = readClaim(a.path) // a call that died before it made its claim did nothing
		a.EndUnobserved()
	}
}

// CountRunning treats everything that the running calls have claimed as changed by them. Call it right after looking at
// the files: another call may be in the middle of a change that it will revert, and so will never report.
func (a *Activity) CountRunning() { a.exchange(nil) }

// Report tells the other sessions' running calls of the files and folders that this one may have changed. It returns the
// claims of all that have run beside it. After an error, some may be missing.
func (a *Activity) Report(changed []string) (Others, error) {
	a.exchange(foldAll(changed))
	posts, err := os.ReadFile(a.path)
	for line := range bytes.Lines(posts) {
		// A line that is cut short comes from a call that is still in the folder, and so was counted above.
		var ended Claim
		if err := json.Unmarshal(line, &ended); err == nil && ended.Session != a.claim.Session {
			a.others.add(ended)
		}
	}
	return a.others, errors.Join(a.failed, err)
}

// End withdraws the claim. What the call has changed must have been reported.
func (a *Activity) End() { _ = os.Remove(a.path) }

// EndUnobserved ends a call whose changes nobody has looked for.
func (a *Activity) EndUnobserved() {
	a.exchange(a.claim.Paths)
	a.End()
}

// exchange sends the changed paths to the other sessions' running calls, and adds their claims to a.others.
func (a *Activity) exchange(changed []string) {
	entries, err := os.ReadDir(a.board.Dir)
	a.failed = cmp.Or(a.failed, err)
	for _, entry := range entries {
		path := filepath.Join(a.board.Dir, entry.Name())
		if path == a.path {
			continue
		}
		running, err := readClaim(path)
		a.failed = cmp.Or(a.failed, err)
		if running.Session == "" || running.Session == a.claim.Session {
			continue
		}
		a.others.add(running)
		a.post(path, overlapping(changed, running.Paths))
	}
}

// readClaim returns a call's claim, or the zero one if the call has ended or has yet to begin.
func readClaim(path string) (claim Claim, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return claim, nil
	}
	if err != nil {
		return claim, err
	}
	defer file.Close()
	if line, err := bufio.NewReader(file).ReadBytes('\n'); err == nil {
		_ = json.Unmarshal(line, &claim)
	}
	return claim, nil
}

// post appends the changed paths to another call's file, unless that call has ended meanwhile.
func (a *Activity) post(path string, changed []string) {
	if len(changed) == 0 {
		return
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return
	}
	defer file.Close()
	line, _ := json.Marshal(Claim{a.claim.Session, a.claim.Kind, changed})
	// The first line break ends whatever a killed process left unfinished.
	_, _ = file.Write(slices.Concat([]byte("\n"), line, []byte("\n")))
}

// overlapping returns those of paths that lie in, or hold, one of claimed.
func overlapping(paths, claimed []string) []string {
	within := func(path, dir string) bool {
		rest, ok := strings.CutPrefix(path, dir)
		return ok && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !slices.ContainsFunc(claimed, func(other string) bool { return within(path, other) || within(other, path) })
	})
}

// fold gives one spelling to names that some file systems take for the same. It also makes any name valid UTF-8, which
// JSON needs. If that makes two files look like one, undo only leaves more files alone.
func fold(path string) string { return strings.ToLower(path) }

func foldAll(paths []string) []string {
	folded := make([]string, len(paths))
	for i, path := range paths {
		folded[i] = fold(path)
	}
	return folded
}

// Others holds the claims of other sessions, by path.
type Others map[string][]Kind

func (o Others) add(claim Claim) {
	for _, path := range claim.Paths {
		if !slices.Contains(o[path], claim.Kind) {
			o[path] = append(o[path], claim.Kind)
		}
	}
}

// On returns the kinds of call by which other sessions may have changed a file.
func (o Others) On(path string) (kinds []Kind) {
	if len(o) == 0 {
		return nil
	}
	for path = fold(path); ; path = filepath.Dir(path) {
		kinds = append(kinds, o[path]...)
		if filepath.Dir(path) == path {
			return kinds
		}
	}
}
