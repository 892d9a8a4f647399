// Package saved keeps the answers that a user has saved for a project, such as "always allow go test *".
//
// Each project has one JSON file in bulkhead's data folder, so no repository can bring answers of its own. A change takes
// a file lock and replaces the file whole, so processes can share it and readers need no lock. A file that cannot be read
// grants nothing, and is never overwritten.
package saved

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/checkout"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfile"
)

const (
	// maxAnswers bounds a project's answers, which every call is compared with.
	maxAnswers  = 1000
	maxFileSize = 4 << 20
)

// Answers is what a project's file held at one moment. It is immutable.
type Answers struct {
	// Grants are in the order in which they were saved.
	Grants []permission.Grant
	// Problem, unless empty, tells the user why the file cannot be used.
	Problem string
}

// File holds one project's answers. It is safe for concurrent use.
type File struct {
	path, project string
	root          string // the top of the checkout whose files the answers are about
	answers       atomic.Pointer[Answers]

	mu   sync.Mutex // guards text, and is held while the file is read, so that an older reading never replaces a newer one
	text string     // what answers was parsed from
}

// content is the JSON of a file. Project is there for a person who looks at it.
type content struct {
	Project string             `json:"project"`
	Answers []permission.Grant `json:"answers"`
}

// Open returns the file of the project in dir, which all worktrees of its repository share. It has no answers until Reload.
func Open(dataDir, dir string) *File {
	dir = fspath.ResolveOrClean(dir)
	project := checkout.InMain(dir)
	sum := sha256.Sum256([]byte(project))
	f := &File{path: filepath.Join(dataDir, "answers", hex.EncodeToString(sum[:16])+".json"), project: project, root: checkout.Root(dir)}
	f.answers.Store(&Answers{})
	return f
}

// Answers returns the answers as of the last Reload. The pointer stays the same until they change.
func (f *File) Answers() *Answers { return f.answers.Load() }

// Reload takes in what other processes have saved or removed.
func (f *File) Reload() {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, err := f.read()
	if err == nil && text == f.text && f.Answers().Problem == "" {
		return
	}
	var answers Answers
	if err == nil {
		answers.Grants, err = f.parse(text)
		answers.Grants = absolute(answers.Grants, f.root)
	}
	if err != nil {
		answers.Problem = fmt.Sprintf("The answers saved for this project are not used, because %v.", err)
	}
	f.text = text
	if answers.Problem == "" || answers.Problem != f.Answers().Problem {
		f.answers.Store(&answers)
	}
}

// Add saves the grants that are not saved yet.
func (f *File) Add(grants []permission.Grant) error {
	return f.update(func(all []permission.Grant) []permission.Grant {
		return append(all, without(Relative(grants, f.root), all)...)
	})
}

// Remove drops those grants.
func (f *File) Remove(grants []permission.Grant) error {
	return f.update(func(all []permission.Grant) []permission.Grant {
		return without(all, slices.Concat(grants, Relative(grants, f.root)))
	})
}

func without(grants, unwanted []permission.Grant) []permission.Grant {
	return slices.DeleteFunc(slices.Clone(grants), func(g permission.Grant) bool { return slices.Contains(unwanted, g) })
}

func (f *File) update(change func([]permission.Grant) []permission.Grant) error {
	defer f.Reload()
	unlock, err := textfile.Lock(f.path)
	if err != nil {
		return err
	}
	defer unlock()
	text, err := f.read()
	if err != nil {
		return err
	}
	before, err := f.parse(text)
	if err != nil {
		return err
	}
	after := change(before)
	if len(after) > max(maxAnswers, len(before)) {
		return fmt.Errorf("a project keeps at most %d answers: remove some with `/permissions remove`, or write rules", maxAnswers)
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(content{f.project, after}); err != nil {
		return err
	}
	return textfile.WritePrivate(f.path, []byte(encoded.String()))
}

// read returns "" for a file that does not exist.
func (f *File) read() (string, error) {
	text, err := textfile.Read(f.path, maxFileSize)
	if err != nil && !textfile.Missing(err) {
		return "", fmt.Errorf("%s cannot be read (%w): mend it or delete it", f.path, textfile.Cause(err))
	}
	return text, nil
}

func (f *File) parse(text string) ([]permission.Grant, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var c content
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields() // a field of a later release may narrow its answer
	err := decoder.Decode(&c)
	if err != nil || !json.Valid([]byte(text)) || slices.ContainsFunc(c.Answers, isMalformed) {
		return nil, fmt.Errorf("%s is damaged, or from a newer bulkhead: mend it or delete it", f.path)
	}
	return c.Answers, nil
}

func isMalformed(g permission.Grant) bool {
	return g.Effect != rule.Allow || g.Action == "" || g.Prefix && g.Resource == ""
}
