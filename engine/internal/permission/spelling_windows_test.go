package permission

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestARuleHoldsForEverySpelling(t *testing.T) {
	w := newWorld(t, "private/key.txt")
	path := filepath.Join(w.dir, "private", "key.txt")
	inGitBash := "/" + strings.ToLower(path[:1]) + filepath.ToSlash(path[2:])
	for _, name := range []string{
		`private\key.txt`, "PRIVATE/Key.TXT", "private/key.txt.", "private./key.txt ", "private/key.txt::$DATA",
		path, strings.ToLower(path), path[2:], `\\?\` + path, `\\.\` + path, "/" + filepath.ToSlash(path), inGitBash,
	} {
		w.check(t, example{FullAccess, "deny read private/key.txt", "read " + name, deny}, example{Default, "", "read " + name, allow})
	}
	w.check(t,
		example{FullAccess, "deny read private/key.txt", "bash cat '" + inGitBash + "'", deny},
		example{FullAccess, "", `read \\?\` + filepath.Join(w.data, "credentials.json"), ask},
	)
}
