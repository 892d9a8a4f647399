//go:build !unix

package files

import "context"

func lockFolders(context.Context, []*change) (unlock func()) { return func() {} }
