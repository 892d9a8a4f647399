// Command release builds what is published: an archive for each system, their checksums, and the manifest for the ACP
// registry. Run it from the root of the repository:
//
//	go run ./internal/release -base-url URL
//
// The same sources and version of Go give the same bytes, on any machine and at any time.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	r := release{root: ".", progress: os.Stdout}
	names := flag.String("targets", allTargets, "the `systems` to build for, with commas between them")
	flag.StringVar(&r.out, "out", "dist", "the `folder` to write to")
	flag.StringVar(&r.baseURL, "base-url", "", "the `URL` of the folder that the archives will be downloaded from (default: the local files)")
	flag.Parse()

	var err error
	r.targets, err = parseTargets(*names)
	if flag.NArg() > 0 {
		err = errors.New("it takes flags alone: see -help")
	}
	if err == nil {
		err = r.write()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

type release struct {
	root, out string
	targets   []target
	baseURL   string
	progress  io.Writer
}

func (r release) write() error {
	manifest, err := r.manifest()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	for _, t := range r.targets {
		files, err := t.contents(r.root)
		if err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		archive, err := t.pack(files)
		if err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		if err := r.save(t.archive(), archive); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), t.archive())
	}
	if err := errors.Join(r.save("checksums.txt", []byte(sums.String())), r.save("agent.json", manifest)); err != nil {
		return err
	}
	for _, reason := range r.unpublishable() {
		fmt.Fprintln(r.progress, "The registry will not take this agent.json:", reason)
	}
	return nil
}

func (r release) save(name string, data []byte) error {
	path := filepath.Join(r.out, name)
	fmt.Fprintln(r.progress, path)
	return os.WriteFile(path, data, 0o644)
}
