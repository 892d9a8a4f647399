//go:build !windows

package permission

func drivePath(path string) string { return path }

func storedName(name string) string { return name }

func longName(path string) string { return path }
