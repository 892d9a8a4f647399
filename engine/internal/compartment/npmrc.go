package compartment

import (
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/internal/textfile"
)

// maxNpmrc bounds, in bytes, an .npmrc that is looked into.
const maxNpmrc = 64 << 10

// onlyNamesRegistries reports whether path is an .npmrc of which every line is known to hold no credential. Many only name the
// team's mirror, and without that no package could be installed.
func onlyNamesRegistries(path string) bool {
	if filepath.Base(path) != ".npmrc" {
		return false
	}
	text, err := textfile.Read(path, maxNpmrc)
	if err != nil {
		return false
	}
	harmless := strings.Fields("registry prefix cafile strict-ssl fund audit save-exact loglevel update-notifier ignore-scripts engine-strict " +
		"yes nodedir legacy-peer-deps min-release-age omit-lockfile-registry-resolved fetch-retries fetch-timeout")
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		key = strings.TrimSpace(key)
		scoped := strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
		// A comment may be an old token, and a URL may have one in it.
		if key != "" && !scoped && !slices.Contains(harmless, key) || strings.ContainsAny(value, "@?#;") {
			return false
		}
	}
	return true
}
