package config

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Keys holds the API keys that the user has stored, by provider. Several processes may use it at once.
type Keys struct{ file table }

// NewKeys returns the keys kept in the data folder.
func NewKeys(p Paths) *Keys {
	return &Keys{table(filepath.Join(p.Data, "credentials.json"))}
}

// Get returns the provider's key, or "" when there is none or the file cannot be read; List tells the two apart.
func (k *Keys) Get(provider string) string {
	keys, _ := k.file.read()
	return keys[provider]
}

// Set stores a key.
func (k *Keys) Set(provider, key string) error {
	key = strings.TrimSpace(key)
	switch {
	case provider == "":
		return errors.New("name the provider that the key is for")
	case key == "":
		return errors.New("the key is empty")
	case strings.ContainsFunc(key, unicode.IsControl):
		return errors.New("the key holds a line break or a control character: paste the key alone")
	}
	return k.file.update(func(keys map[string]string) { keys[provider] = key })
}

// Delete forgets the provider's key, if there is one.
func (k *Keys) Delete(provider string) error {
	return k.file.update(func(keys map[string]string) { delete(keys, provider) })
}

// List returns the providers that have a key, sorted.
func (k *Keys) List() ([]string, error) {
	keys, err := k.file.read()
	return slices.Sorted(maps.Keys(keys)), err
}
