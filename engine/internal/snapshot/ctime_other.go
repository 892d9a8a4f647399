//go:build !linux && !darwin

package snapshot

import "io/fs"

// changeTime is not known here, so size and modification time must do.
func changeTime(fs.FileInfo) int64 { return 0 }
