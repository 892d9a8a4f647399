package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/internal/version"
)

// manifest is an agent's entry in the ACP registry, its agent.json.
type manifest struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	Version      string `json:"version"`
	Description  string `json:"description"`
	License      string `json:"license"`
	Distribution struct {
		Binary map[string]download `json:"binary"`
	} `json:"distribution"`
}

type download struct {
	Archive string   `json:"archive"`
	Cmd     string   `json:"cmd"`
	Args    []string `json:"args"`
}

func (r release) manifest() ([]byte, error) {
	base, err := r.base()
	if err != nil {
		return nil, err
	}
	m := manifest{
		ID:          "bulkhead",
		Name:        "bulkhead",
		Version:     version.Number,
		Description: "A coding agent in one binary, in which each session owns its MCP servers",
		License:     "MIT",
	}
	m.Distribution.Binary = map[string]download{}
	arch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}
	for _, t := range r.targets {
		m.Distribution.Binary[t.os+"-"+arch[t.arch]] = download{base.JoinPath(t.archive()).String(), "./" + t.program(), []string{"acp"}}
	}
	data, err := json.MarshalIndent(m, "", "  ")
	return append(data, '\n'), err
}

// base returns the folder that the archives are downloaded from.
func (r release) base() (*url.URL, error) {
	if r.baseURL == "" {
		dir, err := filepath.Abs(r.out)
		return &url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(dir))}, err
	}
	base, err := url.Parse(r.baseURL)
	if err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http" {
		return nil, fmt.Errorf("-base-url %q is not the URL of a folder on the web", r.baseURL)
	}
	if slices.Contains(strings.Split(base.Path, "/"), "latest") {
		return nil, fmt.Errorf(`the registry refuses a URL with "latest" in it: give that of version %s`, version.Number)
	}
	return base, nil
}

// unpublishable lists the registry's rules, beyond its schema, that a trial release does not meet.
func (r release) unpublishable() []string {
	var reasons []string
	if r.baseURL == "" {
		reasons = append(reasons, "it names local files; give -base-url")
	}
	for _, system := range []string{"darwin", "linux", "windows"} {
		if !slices.ContainsFunc(r.targets, func(t target) bool { return t.os == system }) {
			reasons = append(reasons, "it has no build for "+system)
		}
	}
	return reasons
}
