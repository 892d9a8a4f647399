//go:build unix

package compartment

import (
	"os"
	"syscall"
)

// usableWithoutPrivileges is false if we work in another user's folder only by being root, as in many containers.
func usableWithoutPrivileges(folder string) bool {
	info, err := os.Stat(folder)
	return err != nil || os.Geteuid() != 0 || info.Sys().(*syscall.Stat_t).Uid == 0
}
