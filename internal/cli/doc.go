// Package cli is bulkhead's command line. docs/cli.md is its manual.
//
// Each command has a file, and a line in root.go. An editor's launch, with no arguments or "acp", goes straight to the
// protocol without the tree of commands being built.
//
// What was asked for goes to stdout, and progress, questions and errors to stderr. Everything is written through a
// printer, which keeps the words of models, tools and repositories from being taken by a terminal as commands.
package cli
