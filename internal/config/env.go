package config

import (
	"runtime"
	"slices"
	"strings"
)

// Env is an environment in the form of os.Environ.
type Env []string

// Get returns the value of a variable, or "".
func (e Env) Get(name string) string {
	value, _ := e.lookup(name)
	return value
}

// lookup lets the last entry win, as os/exec does.
func (e Env) lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}
