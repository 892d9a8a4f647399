package httpclient

import (
	"slices"
	"strings"
)

// environment has the form of os.Environ.
type environment []string

// get returns a variable's value. If it has none, the same name in another letter case serves.
func (env environment) get(name string) string {
	var otherCase string
	for _, entry := range env {
		key, value, _ := strings.Cut(entry, "=")
		if key == name && value != "" {
			return value
		}
		if otherCase == "" && strings.EqualFold(key, name) {
			otherCase = value
		}
	}
	return otherCase
}

// Variables returns the entries of environ that New reads, for a caller that must not pass on the others.
func Variables(environ []string) []string {
	names := append(certificateFileVars(), certificateDirVar, "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(names, strings.ToUpper(key))
	})
}
