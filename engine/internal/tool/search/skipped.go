package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// maxNamed is how many files are named for each reason to skip one.
const maxNamed = 3

// reason is why a file or folder was not searched, or not all of it.
type reason int

const (
	withheld reason = iota
	unreadable
	ignored
	versionControl
	link
	special
	notText
	tooLarge
	notUTF8
	reasons
)

// format returns the note for r, with a %s for the names.
func (r reason) format() string {
	return [reasons]string{
		withheld:       "Skipped %s that need permission to read.",
		unreadable:     "Could not be read: %s.",
		ignored:        "Skipped as ignored: %s. To search there, give it as path, or set include_ignored.",
		versionControl: "Skipped as version control's own: %s. To search there, give it as path.",
		link:           "Links not followed: %s. To search there, give it as path.",
		special:        "Skipped as not a regular file: %s.",
		notText:        "Skipped as binary: %s.",
		tooLarge:       "Too large, so only the start was searched: %s.",
		notUTF8:        "Not UTF-8, so letters beyond ASCII may be missed or shown wrongly: %s.",
	}[r]
}

// tally counts files, and keeps the first few by depth and name. So it does not depend on the order that they came in.
type tally struct {
	count int
	first []file
}

func (t *tally) add(f file) {
	t.count++
	i, _ := slices.BinarySearchFunc(t.first, f, func(a, b file) int {
		return cmp.Or(strings.Count(a.rel, "/")-strings.Count(b.rel, "/"), strings.Compare(a.rel, b.rel))
	})
	t.first = slices.Insert(t.first, i, f)
	t.first = t.first[:min(len(t.first), maxNamed)]
}

// skipLog is what a search left out. If nothing was found, the model is told all of it. Otherwise it is told only what
// is notable, since most searches pass over some ignored folder or image that nobody meant.
type skipLog struct {
	mu             sync.Mutex // guards the rest
	notable, other [reasons]tally
	gitError       error
}

func (l *skipLog) add(why reason, f file, notable bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if notable {
		l.notable[why].add(f)
	} else {
		l.other[why].add(f)
	}
}

func (l *skipLog) gitFailed(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gitError = err
}

// notes returns a line for each reason.
func (l *skipLog) notes(foundAny bool, name func(file) string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var out strings.Builder
	for why := range reasons {
		t := l.notable[why]
		if !foundAny {
			t = tally{t.count + l.other[why].count, slices.Concat(t.first, l.other[why].first)}
		}
		if t.count == 0 {
			continue
		}
		list := fmt.Sprintf("%d file(s)", t.count)
		if why != withheld { // a rule hides a file's name too
			list = t.list(name)
		}
		fmt.Fprintf(&out, "[%s]\n", fmt.Sprintf(why.format(), list))
	}
	if l.gitError != nil {
		fmt.Fprintf(&out, "[Tracked files that match an ignore pattern were skipped too: %v.]\n", l.gitError)
	}
	return out.String()
}

func (t *tally) list(name func(file) string) string {
	var names []string
	for _, f := range t.first[:min(len(t.first), maxNamed)] {
		names = append(names, name(f))
	}
	list := strings.Join(names, ", ")
	if more := t.count - len(names); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}
