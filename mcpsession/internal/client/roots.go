package client

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

func listRoots(dirs []string) (json.RawMessage, error) {
	type root struct {
		URI  string `json:"uri"`
		Name string `json:"name"`
	}
	roots := make([]root, len(dirs))
	for i, dir := range dirs {
		roots[i] = root{fileURI(filepath.ToSlash(dir)), filepath.Base(dir)}
	}
	return json.Marshal(struct {
		Roots []root `json:"roots"`
	}{roots})
}

// fileURI takes a path with slashes. On Windows it begins with a drive or a share, perhaps behind "//?/".
func fileURI(path string) string {
	if share, ok := strings.CutPrefix(path, "//?/UNC/"); ok {
		path = "//" + share
	}
	path = strings.TrimPrefix(path, "//?/")
	var host string
	if share, ok := strings.CutPrefix(path, "//"); ok {
		host, path, _ = strings.Cut(share, "/")
	}
	return (&url.URL{Scheme: "file", Host: host, Path: "/" + strings.TrimPrefix(path, "/")}).String()
}

// RootsChanged tells the server to ask for the roots again.
func (s *Session) RootsChanged() {
	if s.modern() {
		return // it asks whenever it needs them
	}
	s.spawn(func() { s.sendOneWay(&jsonrpc.Request{Method: "notifications/roots/list_changed"}) })
}
