package compartment

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"bulkhead/internal/rule"
	"bulkhead/internal/textfile"
)

// maxRefusals is how many refusals are remembered.
const maxRefusals = 20

// refusals lists what a compartment was refused lately, each as the rule that would allow it.
type refusals struct {
	// file, if set, names where the refusals of a project's sessions are gathered for another process to show.
	file func() string

	mu     sync.Mutex // guards latest
	latest []rule.Rule
}

func (r *refusals) add(refused ...rule.Rule) {
	if len(refused) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = withLatest(r.latest, refused)
	if r.file != nil { // the list is only advice, so a write that fails or is overtaken does no harm
		text, _ := json.Marshal(withLatest(readRefusals(r.file()), refused))
		_ = textfile.Replace(r.file(), text)
	}
}

func withLatest(list, refused []rule.Rule) []rule.Rule {
	list = slices.DeleteFunc(list, func(old rule.Rule) bool { return slices.Contains(refused, old) })
	list = append(list, refused...)
	return list[max(len(list)-maxRefusals, 0):]
}

func (r *refusals) list() []rule.Rule {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.latest)
}

func readRefusals(file string) (list []rule.Rule) {
	text, _ := os.ReadFile(file)
	_ = json.Unmarshal(text, &list)
	return list
}

func allowing(action, resource string) rule.Rule {
	return rule.Rule{Action: action, Resource: resource, Effect: rule.Allow}
}

func (h *Host) refusalsFile(project string) string {
	return filepath.Join(h.cacheOf(projectOwner(project)).dir, "refused.json")
}

// RefusedIn returns the rule that would allow each thing that the commands of a project were refused lately, in any process.
func (h *Host) RefusedIn(project string) []rule.Rule { return readRefusals(h.refusalsFile(project)) }
