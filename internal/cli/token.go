package cli

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"bulkhead/internal/textfile"
)

const (
	tokenVar = "BULKHEAD_TOKEN"
	// maxSecret bounds a key or a token.
	maxSecret = 16 << 10
)

func (a *app) tokenFile() string { return filepath.Join(a.paths.Data, "http-token") }

// token returns the HTTP token. A generated token is kept in one private file that all later processes use. Under an
// editor there is no other way to show it, and a file for each process would be left behind when the editor kills us.
func (a *app) token() (string, error) {
	if token := strings.TrimSpace(a.env.Get(tokenVar)); token != "" {
		return token, nil
	}
	token, err := keptToken(a.tokenFile())
	if err != nil {
		return "", fmt.Errorf("cannot keep an HTTP token: %w; mend that or set %s", err, tokenVar)
	}
	return token, nil
}

func keptToken(file string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(file + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	text, err := textfile.Read(file, maxSecret)
	if err != nil && !textfile.Missing(err) {
		return "", err
	}
	if token := strings.TrimSpace(text); token != "" {
		return token, nil
	}
	token := rand.Text()
	return token, textfile.WritePrivate(file, []byte(token+"\n"))
}
