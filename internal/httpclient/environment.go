package httpclient

import (
	"cmp"
	"slices"
	"strings"
)

// environment has the form of os.Environ.
type environment []string

// get returns a variable's value. If it is unset or empty, the same name in another letter case serves.
func (env environment) get(name string) string {
	var exact, otherCase string
	for _, entry := range env {
		key, value, _ := strings.Cut(entry, "=")
		if key == name {
			exact = value
		} else if strings.EqualFold(key, name) {
			otherCase = value
		}
	}
	return cmp.Or(exact, otherCase)
}

// Variables returns the entries of environ that New reads, for a caller that must not pass on the others.
func Variables(environ []string) []string {
	names := append(certificateFileVars(), certificateDirVar, "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(names, strings.ToUpper(key))
	})
}
