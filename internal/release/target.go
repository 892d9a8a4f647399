package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/internal/version"
)

const (
	allTargets  = "darwin/amd64,darwin/arm64,linux/amd64,linux/arm64,windows/amd64,windows/arm64"
	mainPackage = "./cmd/bulkhead"
)

// target is a system, by Go's names.
type target struct{ os, arch string }

func parseTargets(list string) ([]target, error) {
	var targets []target
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if !slices.Contains(strings.Split(allTargets, ","), name) {
			return nil, fmt.Errorf("%q is not a target: choose among %s", name, allTargets)
		}
		system, arch, _ := strings.Cut(name, "/")
		if t := (target{system, arch}); !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets, nil
}

func (t target) String() string { return t.os + "/" + t.arch }

func (t target) program() string {
	if t.os == "windows" {
		return "bulkhead.exe"
	}
	return "bulkhead"
}

func (t target) archive() string {
	format := "tar.gz"
	if t.os == "windows" {
		format = "zip"
	}
	return fmt.Sprintf("bulkhead_%s_%s_%s.%s", version.Number, t.os, t.arch, format)
}

// contents returns the program, and the texts that go with it.
func (t target) contents(root string) ([]file, error) {
	program, err := t.build(root)
	if err != nil {
		return nil, err
	}
	notices, err := t.notices(root)
	if err != nil {
		return nil, err
	}
	files := []file{{t.program(), 0o755, program}, {"THIRD_PARTY_LICENSES", 0o644, notices}}
	tree := os.DirFS(root)
	docs, err := fs.Glob(tree, "docs/*.*")
	if err != nil {
		return nil, err
	}
	for _, name := range append([]string{"LICENSE", "README.md"}, docs...) {
		data, err := fs.ReadFile(tree, name)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, 0o644, data})
	}
	return files, nil
}

func (t target) build(root string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "bulkhead-release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, t.program())
	if _, err := t.goTool(root, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, mainPackage); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// notices gathers the licences of the modules that are linked in, which require that they travel with the program.
func (t target) notices(root string) ([]byte, error) {
	out, err := t.goTool(root, "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}", mainPackage)
	if err != nil {
		return nil, err
	}
	var text []byte
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(out))) {
		module, dir, ok := strings.Cut(strings.TrimSpace(line), "\t")
		if !ok {
			continue
		}
		licences, err := licencesIn(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", module, err)
		}
		text = fmt.Appendf(text, "==== %s ====\n\n%s", module, licences)
	}
	return text, nil
}

func licencesIn(dir string) ([]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var text []byte
	for _, entry := range entries {
		name := strings.ToUpper(entry.Name())
		starts := func(word string) bool { return strings.HasPrefix(name, word) }
		if entry.IsDir() || strings.HasSuffix(name, ".GO") || !strings.Contains(name, "LICEN") && !starts("COPYING") && !starts("NOTICE") {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "%s\n", data)
	}
	if text == nil {
		return nil, fmt.Errorf("there is no licence in %s, so the module cannot be shipped", dir)
	}
	return text, nil
}

// goTool overrides whatever in the environment would change the program.
func (t target) goTool(root string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "GOOS="+t.os, "GOARCH="+t.arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0",
		"GOFLAGS=-mod=readonly", "GOEXPERIMENT=", "GOWORK=off")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return string(out), nil
}
