//go:build !windows

package fspath

// DrivePath returns path: only Windows has drives.
func DrivePath(path string) string { return path }

func storedName(name string) string { return name }

func longName(path string) string { return path }
