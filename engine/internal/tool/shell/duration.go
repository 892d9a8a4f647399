package shell

import (
	"fmt"
	"time"
)

const (
	// maxTimeout bounds every wait that a model can ask for.
	maxTimeout = 24 * time.Hour
	// maxMistakable is the longest time that may have been meant as seconds: an hour's worth of them.
	maxMistakable = 3600 * time.Millisecond
)

func milliseconds(name string, ms float64) (time.Duration, error) {
	if ms < 0 || ms > float64(maxTimeout.Milliseconds()) {
		return 0, fmt.Errorf("%s is in milliseconds, from 0 to %d", name, maxTimeout.Milliseconds())
	}
	return time.Duration(ms * float64(time.Millisecond)), nil
}

// unitHint returns a hint to append to "timed out", if the argument name, which gave d, looks like a number of seconds.
func unitHint(name string, d time.Duration) string {
	if d > maxMistakable || d%time.Second == 0 {
		return ""
	}
	given := float64(d) / float64(time.Millisecond)
	return fmt.Sprintf("; %s is in milliseconds: for %v seconds give %d", name, given, d.Microseconds())
}
