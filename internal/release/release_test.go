package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"bulkhead/internal/version"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// project writes a small module that is laid out as ours is.
func project(t *testing.T) string {
	t.Helper()
	tree := fstest.MapFS{}
	for name, text := range map[string]string{
		"go.mod":               "module bulkhead\ngo 1.26\nrequire dep v1.0.0\nreplace dep => ./dep\n",
		"cmd/bulkhead/main.go": "package main\nimport \"dep\"\nfunc main() { println(dep.Word) }\n",
		"dep/go.mod":           "module dep\n",
		"dep/dep.go":           "package dep\nconst Word = \"it runs\"\n",
		"dep/LICENSE.txt":      "the terms of dep",
		"LICENSE":              "our terms",
		"README.md":            "read me",
		"docs/cli.md":          "a page",
	} {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func unpack(t target, archive []byte) map[string]file {
	files := map[string]file{}
	if t.os == "windows" {
		r := must(zip.NewReader(bytes.NewReader(archive), int64(len(archive))))
		for _, f := range r.File {
			files[f.Name] = file{f.Name, f.Mode(), must(fs.ReadFile(r, f.Name))}
		}
		return files
	}
	for r := tar.NewReader(must(gzip.NewReader(bytes.NewReader(archive)))); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		files[must(header, err).Name] = file{header.Name, header.FileInfo().Mode(), must(io.ReadAll(r))}
	}
}

func TestReleaseRunsAndIsReproducible(t *testing.T) {
	here := target{runtime.GOOS, runtime.GOARCH}
	var archives [2][]byte
	var out string
	for i := range archives {
		out = t.TempDir()
		if err := (release{root: project(t), out: out, targets: []target{here}, progress: io.Discard}).write(); err != nil {
			t.Fatal(err)
		}
		archives[i] = must(os.ReadFile(filepath.Join(out, here.archive())))
	}
	if !bytes.Equal(archives[0], archives[1]) {
		t.Error("two checkouts gave different archives")
	}
	sums := string(must(os.ReadFile(filepath.Join(out, "checksums.txt"))))
	if want := fmt.Sprintf("%x  %s\n", sha256.Sum256(archives[0]), here.archive()); sums != want {
		t.Errorf("checksums.txt = %q, want %q", sums, want)
	}

	files := unpack(here, archives[0])
	want := []string{"LICENSE", "README.md", "THIRD_PARTY_LICENSES", here.program(), "docs/cli.md"}
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, want) {
		t.Errorf("the archive holds %q, want %q", got, want)
	}
	if got := string(files["THIRD_PARTY_LICENSES"].data); got != "==== dep v1.0.0 ====\n\nthe terms of dep\n" {
		t.Errorf("THIRD_PARTY_LICENSES = %q", got)
	}
	program, path := files[here.program()], filepath.Join(out, here.program())
	if err := os.WriteFile(path, program.data, program.mode); err != nil {
		t.Fatal(err)
	}
	if got, err := exec.CommandContext(t.Context(), path).CombinedOutput(); string(got) != "it runs\n" {
		t.Errorf("the unpacked program printed %q: %v", got, err)
	}
}

func TestEachFormatKeepsContentAndMode(t *testing.T) {
	for _, system := range must(parseTargets(allTargets)) {
		got := unpack(system, must(system.pack([]file{{"a/b", 0o755, []byte("text")}})))["a/b"]
		if got.mode != 0o755 || string(got.data) != "text" {
			t.Errorf("%s: unpacked %+v", system, got)
		}
	}
}

func TestManifest(t *testing.T) {
	r := release{targets: must(parseTargets(allTargets)), baseURL: "https://downloads.example/v1/"}
	var m manifest
	if err := json.Unmarshal(must(r.manifest()), &m); err != nil {
		t.Fatal(err)
	}
	want := []string{"darwin-aarch64", "darwin-x86_64", "linux-aarch64", "linux-x86_64", "windows-aarch64", "windows-x86_64"}
	if got := slices.Sorted(maps.Keys(m.Distribution.Binary)); !slices.Equal(got, want) {
		t.Errorf("platforms = %q", got)
	}
	got := m.Distribution.Binary["windows-aarch64"]
	if got.Archive != r.baseURL+"bulkhead_"+version.Number+"_windows_arm64.zip" || got.Cmd != "./bulkhead.exe" {
		t.Errorf("windows-aarch64 = %+v", got)
	}
	if reasons := r.unpublishable(); reasons != nil {
		t.Errorf("a whole release is unpublishable: %q", reasons)
	}
	if reasons := (release{targets: r.targets[:4]}).unpublishable(); len(reasons) != 2 {
		t.Errorf("with no URL and no Windows: %q", reasons)
	}
}

func TestRefusals(t *testing.T) {
	for _, base := range []string{"downloads.example", "ftp://downloads.example", "https://downloads.example/latest/download"} {
		if _, err := (release{baseURL: base}).manifest(); err == nil {
			t.Errorf("the base URL %q was taken", base)
		}
	}
	if _, err := parseTargets("linux/amd64,plan9/386"); err == nil || !strings.Contains(err.Error(), "plan9/386") {
		t.Errorf("an unknown target gave %v", err)
	}
	if _, err := licencesIn(t.TempDir()); err == nil {
		t.Error("a module with no licence was taken")
	}
}
