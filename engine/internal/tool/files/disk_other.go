//go:build !unix

package files

import (
	"context"
	"io/fs"
	"os"
)

func keepOwner(*os.File, fs.FileInfo) {}

func lockFolders(context.Context, []*change) (unlock func()) { return func() {} }
