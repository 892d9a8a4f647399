package snapshot

import (
	"io/fs"
	"syscall"
)

// changeTime gives away a write whose author put the modification time back.
func changeTime(info fs.FileInfo) int64 {
	if st, ok := info.Sys().(*syscall.Stat_t); ok {
		return st.Ctimespec.Nano()
	}
	return 0
}
