//go:build unix

package tool

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives f the owner and the group of like, and reports whether it has them now.
func keepOwner(f *os.File, like fs.FileInfo) bool {
	want, ok := like.Sys().(*syscall.Stat_t)
	if !ok {
		return true
	}
	if err := f.Chown(int(want.Uid), int(want.Gid)); err == nil {
		return true
	}
	_ = f.Chown(-1, int(want.Gid))
	// Some file systems refuse every chown, and give all files one owner.
	info, err := f.Stat()
	if err != nil {
		return false
	}
	got, ok := info.Sys().(*syscall.Stat_t)
	return ok && got.Uid == want.Uid && got.Gid == want.Gid
}
