// Package fspath resolves and compares paths as the file system does: it follows links, ignores case where the file
// system does, and knows the many ways in which Windows spells one file. It also matches paths against patterns.
package fspath
