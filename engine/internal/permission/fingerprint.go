package permission

import (
	"fmt"
	"strings"
)

// ReadFingerprint returns a text that is equal for two policies only if Within judges reads of files alike. It
// leaves out Readable, which differs between sessions that are otherwise the same.
func (p *Policy) ReadFingerprint() string {
	read := Need{Action: "read", Class: Read}
	var text strings.Builder
	for ; p != nil; p = p.Parent {
		_, _ = fmt.Fprintf(&text, "%q %q %q %q", p.Dir, p.Folders, p.Protected, p.Checkouts)
		for _, r := range p.Rules {
			if appliesTo(r, read) {
				_, _ = fmt.Fprintf(&text, " %q", r)
			}
		}
		for _, g := range p.Grants {
			if g.Action == read.Action {
				_, _ = fmt.Fprintf(&text, " %s %q", g.Effect, g.Resource)
			}
		}
	}
	return text.String()
}
