//go:build unix

package proctest

import "bulkhead/internal/proc/internal/keeper"

// Alive reports whether the process runs. One that has exited but has not been reaped does not.
func Alive(pid int) bool {
	if pid <= 0 {
		return false
	}
	_, alive := keeper.Inspect(pid)
	return alive
}
