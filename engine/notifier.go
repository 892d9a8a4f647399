package engine

import (
	"fmt"
	"strings"
	"sync"

	"bulkhead/engine/internal/record"
)

// notifier sends a session's notices, which the user sees and the model does not.
type notifier struct {
	record *record.Record
	// task is set for a subagent. Nobody follows its journal, so its notices also go to the output of this call.
	task *invocation

	mu   sync.Mutex        // guards last, and is held while a warning is committed
	last map[string]string // what the attached client was last told about each subject
}

func newNotifier(r *record.Record, task *invocation) *notifier {
	return &notifier{record: r, task: task, last: map[string]string{}}
}

// reset is for a client that has just attached, and so has been told nothing.
func (n *notifier) reset() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.last)
}

func (n *notifier) send(level Level, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	emit(n.record, Event{Type: EventNotice, Level: level, Text: text})
	if n.task != nil {
		n.task.Output(text + "\n")
	}
}

// warnOnce warns the user, unless the last warning on that subject was the same. No lines mean that all is well again.
// It does nothing for a subagent, which would repeat its parent's warnings.
func (n *notifier) warnOnce(subject string, lines ...string) {
	text := strings.Join(lines, "\n")
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.task != nil || n.last[subject] == text || !n.record.Writable() {
		return
	}
	n.last[subject] = text
	if text != "" {
		emit(n.record, Event{Type: EventNotice, Level: LevelWarning, Text: text})
	}
}

// warnOfEach warns of each problem once.
func (n *notifier) warnOfEach(problems []string) {
	for _, problem := range problems {
		n.warnOnce(problem, problem)
	}
}

// remember notes what the client is being told about a subject, and reports whether that is news.
func (n *notifier) remember(subject, text string) (isNew bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	isNew = n.last[subject] != text
	n.last[subject] = text
	return isNew
}

// told reports whether the client has been told anything about a subject.
func (n *notifier) told(subject string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.last[subject] != ""
}
