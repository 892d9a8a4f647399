package mcpsession

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
)

const (
	keySize = 32
	// catalogLife is how long a remembered catalog stands in for its server. After
	// that the server is started, in case it was upgraded.
	catalogLife = 7 * 24 * time.Hour
	// catalogFormat changes whenever older files would be misread.
	catalogFormat = 1
)

// store keeps the key of identities, and the catalogs of servers that may idle.
// Everything in it can be made again, so a failure is logged and no more.
type store struct {
	dir   string // "" if nothing is stored
	log   *zap.Logger
	key   func() []byte
	sweep sync.Once
}

func newStore(dataDir string, log *zap.Logger) *store {
	s := &store{log: log}
	if dataDir != "" {
		s.dir = filepath.Join(dataDir, "mcp")
	}
	s.key = sync.OnceValue(s.loadKey)
	return s
}

// digest hashes a value that may hold secrets. The key keeps anyone who sees the
// digest from testing guesses against it.
func (s *store) digest(value any) string {
	mac := hmac.New(sha256.New, s.key())
	_ = json.NewEncoder(mac).Encode(value) // plain data into a hash cannot fail
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (s *store) loadKey() []byte {
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // it never fails
	if s.dir == "" {
		return key
	}
	file := filepath.Join(s.dir, "key")
	stored, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		// A link fails if another process was first, and then its key counts.
		_ = writeFile(file, key, os.Link)
		stored, _ = os.ReadFile(file)
	}
	if len(stored) == keySize {
		return stored
	}
	if err := writeFile(file, key, os.Rename); err != nil {
		s.log.Warn("cannot store the key of MCP server identities", zap.Error(err))
	}
	return key
}

// writeFile writes a private temporary file, and moves it into place, so that no reader sees half of it.
func writeFile(file string, data []byte, place func(from, to string) error) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), "new-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	err = errors.Join(err, temp.Close())
	if err != nil {
		return err
	}
	return place(temp.Name(), file)
}

func (s *store) tokenDir() string {
	if s.dir == "" {
		return ""
	}
	return filepath.Join(s.dir, "oauth")
}

type storedCatalog struct {
	Format  int
	Catalog *catalog
}

func (s *store) catalogFile(key string) string {
	return filepath.Join(s.dir, "catalogs", key+".json")
}

// loadCatalog returns nil unless a valid and recent catalog is stored.
func (s *store) loadCatalog(key string) *catalog {
	if s.dir == "" || key == "" {
		return nil
	}
	file := s.catalogFile(key)
	if info, err := os.Stat(file); err != nil || time.Since(info.ModTime()) > catalogLife {
		return nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil
	}
	var stored storedCatalog
	if err := json.Unmarshal(data, &stored); err != nil || stored.Format != catalogFormat {
		return nil
	}
	return stored.Catalog
}

// saveCatalog stores a catalog, unless mask finds a secret in it.
func (s *store) saveCatalog(key string, c *catalog, mask func(string) string) {
	if s.dir == "" || key == "" {
		return
	}
	s.sweep.Do(s.removeExpired)
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(storedCatalog{catalogFormat, c})
	if text := data.String(); mask(text) != text {
		s.deleteCatalogs(key)
		err = errors.New("it repeats a value from the server's definition")
	}
	if err == nil {
		err = writeFile(s.catalogFile(key), data.Bytes(), os.Rename)
	}
	if err != nil {
		s.log.Info("an MCP server's catalog is not remembered", zap.Error(err))
	}
}

// deleteCatalogs removes the catalogs whose key starts with prefix. A whole key names one
// catalog, and a server's identity names its catalogs for all folders.
func (s *store) deleteCatalogs(prefix string) {
	if s.dir != "" && prefix != "" {
		s.remove(func(file fs.DirEntry) bool { return strings.HasPrefix(file.Name(), prefix) })
	}
}

// removeExpired keeps definitions with short-lived tokens from filling the folder.
func (s *store) removeExpired() {
	s.remove(func(file fs.DirEntry) bool {
		info, err := file.Info()
		return err == nil && time.Since(info.ModTime()) > catalogLife
	})
}

func (s *store) remove(unwanted func(fs.DirEntry) bool) {
	dir := filepath.Dir(s.catalogFile(""))
	files, _ := os.ReadDir(dir) // mostly there is none
	for _, file := range files {
		if unwanted(file) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}
