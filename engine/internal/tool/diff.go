package tool

import "strings"

const (
	// A change to a file of more than wholeDiff bytes is shown with diffContext lines around it, and not with all the
	// file.
	wholeDiff   = 32 << 10
	diffContext = 20
)

// Diff is a change to a file. Old is nil for a new file.
type Diff struct {
	Path    string  `json:"path"`
	Old     *string `json:"old,omitempty"`
	New     string  `json:"new"`
	Deleted bool    `json:"deleted,omitempty"`
}

// Excerpt leaves out the far start and end of a large file, where both sides agree. A diff is stored, sent and replayed
// several times over, and must cost in proportion to the change.
func (d Diff) Excerpt() Diff {
	if d.Old == nil || len(*d.Old) <= wholeDiff {
		return d
	}
	old, changed := strings.SplitAfter(*d.Old, "\n"), strings.SplitAfter(d.New, "\n")
	shorter := min(len(old), len(changed))
	head, tail := 0, 0
	for head < shorter && old[head] == changed[head] {
		head++
	}
	for head+tail < shorter && old[len(old)-1-tail] == changed[len(changed)-1-tail] {
		tail++
	}
	head, tail = max(head-diffContext, 0), max(tail-diffContext, 0)
	d.Old = new(strings.Join(old[head:len(old)-tail], ""))
	d.New = strings.Join(changed[head:len(changed)-tail], "")
	return d
}
