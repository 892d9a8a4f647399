package compartment

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/proc/sandbox"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/proc/sandbox/sockets"
	"bulkhead/internal/rule"
)

const (
	// maxExplained is how many lines of one output are looked into.
	maxExplained = 50
	// maxLine is how many bytes of such a line are.
	maxLine = 2000
)

// explainer finds what the wall stopped in a program's error messages. It reports only what the layout really forbids.
type explainer struct {
	layout    layout.Layout
	tier      sandbox.Tier
	dir, home string
	// command is the program's command line.
	command string
}

func (x explainer) explain(output string) (refused []rule.Rule) {
	lines := 0
	for line := range strings.Lines(output) {
		line = line[:min(len(line), maxLine)]
		lower := strings.ToLower(line)
		says := func(phrases ...string) bool {
			return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
		}
		denied := says("permission denied", "eacces", "not permitted", "eperm")
		unwritable := says("read-only file system", "erofs", "resource busy", "ebusy", "could not write", "could not lock")
		missing := says("no such file", "enoent", "not found", "cannot find", "does not exist", "accessible")
		unreachable := says("connection refused", "econnrefused", "failed to connect")
		if !denied && !unwritable && !missing && !unreachable {
			continue
		}
		lines++
		if lines > maxExplained {
			break
		}
		// With mounts, a write that the wall stops never says "permission denied".
		refused = append(refused, x.paths(line, unwritable || denied && !x.tier.HasMounts())...)
		if unreachable || denied {
			refused = append(refused, hostPorts(lower)...)
		}
	}
	return unique(refused)
}

// paths returns the refusals among the paths in a line. writing says that its error may be that of a write.
func (x explainer) paths(line string, writing bool) (refused []rule.Rule) {
	for _, word := range pathsIn(line) {
		path := fspath.ResolveOrClean(fspath.Absolute(x.dir, x.home, word))
		e := x.layout.At(path)
		switch {
		case layout.Inside("/proc", path) || layout.Inside("/dev", path) || path == e.Path && e.Source != "":
		case concealed(e) && exists(path):
			refused = append(refused, allowing("read", path))
		case writing && e.Access < layout.Write && !isProgram(path):
			refused = append(refused, allowing("edit", x.toOpen(path)))
		}
	}
	return refused
}

// toOpen returns what must be opened for path to be written. For a new file that the command does not name, that is its folder:
// such a file is mostly a lock or a temporary one, which the program then renames.
func (x explainer) toOpen(path string) string {
	dir := filepath.Dir(path)
	tooWide := dir == "/tmp" || layout.Inside(dir, x.home)
	if tooWide || exists(path) || !exists(dir) || strings.Contains(x.command, filepath.Base(path)) {
		return path
	}
	return dir
}

// pathsIn returns the quoted parts of a line, or if there are none its words that may be paths.
func pathsIn(line string) (words []string) {
	quoted := strings.NewReplacer("‘", "'", "’", "'", `"`, "'", "`", "'", "n't", "nt").Replace(line)
	for i, part := range strings.Split(quoted, "'") {
		if i%2 == 1 && part != "" && !strings.Contains(part, "\n") {
			words = append(words, part)
		}
	}
	if len(words) > 0 {
		return words
	}
	fields := strings.Fields(line)
	for i, field := range fields {
		word := strings.TrimRight(strings.TrimPrefix(field, "unix://"), ":,.;)")
		beforeError := strings.HasSuffix(field, ":") && i+1 < len(fields) && slices.Contains([]string{"read-only", "permission"}, strings.ToLower(fields[i+1]))
		// The first word is the name of the program that complains.
		if i > 0 && word != "" && !strings.Contains(word, "://") && (beforeError || strings.ContainsAny(word, "/.")) {
			words = append(words, word)
		}
	}
	return words
}

// isProgram reports whether path is an installed program, which a message names because it could not be run, not written.
func isProgram(path string) bool { return strings.HasSuffix(filepath.Dir(path), "bin") && exists(path) }

// hostPorts returns the ports in a line about the loopback on which only the host has a listener.
func hostPorts(line string) (refused []rule.Rule) {
	if !strings.Contains(line, "localhost") && !strings.Contains(line, "127.0.0.1") && !strings.Contains(line, "::1") {
		return nil
	}
	numbers := strings.FieldsFunc(line, func(c rune) bool { return c < '0' || c > '9' })
	for _, port := range listeningPorts() {
		if port > 127 && slices.Contains(numbers, strconv.Itoa(port)) {
			connection := permission.Connection(permission.Localhost, port)
			refused = append(refused, allowing(connection.Action, connection.Resource))
		}
	}
	return refused
}

// listeningPorts returns the ports that can be reached on the host's loopback.
func listeningPorts() (ports []int) {
	for _, listener := range sockets.HostListeners() {
		if onLoopback(listener.Address.Addr()) {
			ports = append(ports, int(listener.Address.Port()))
		}
	}
	return ports
}

func onLoopback(address netip.Addr) bool { return address.IsLoopback() || address.IsUnspecified() }

func unique(rules []rule.Rule) (kept []rule.Rule) {
	for _, r := range rules {
		if !slices.Contains(kept, r) && len(kept) < maxRefusals {
			kept = append(kept, r)
		}
	}
	return kept
}
