package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func under(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

// Imports run one way, and each outside SDK stays inside its adapter.
func TestImports(t *testing.T) {
	t.Parallel()
	importers := map[string][]string{
		"github.com/coder/acp-go-sdk":            {"bulkhead/acp"},
		"github.com/sourcegraph/jsonrpc2":        {"bulkhead/acp/internal/rpc"},
		"github.com/modelcontextprotocol/go-sdk": {"bulkhead/mcpsession/internal"},
		"modernc.org/sqlite":                     {"bulkhead/engine/internal/store"},
		"github.com/dop251/goja":                 {"bulkhead/engine/internal/codemode"},
		"mvdan.cc/sh/v3":                         {"bulkhead/engine/internal/permission/shell"},
		"bulkhead/acp":                           {"bulkhead/acp", "bulkhead/cmd", "bulkhead/internal/cli"},
		"bulkhead/httpapi":                       {"bulkhead/httpapi", "bulkhead/cmd", "bulkhead/internal/cli"},
		"bulkhead/engine":                        {"bulkhead/engine", "bulkhead/acp", "bulkhead/httpapi", "bulkhead/cmd", "bulkhead/internal/cli"},
		"bulkhead/fixtures":                      {},
		"testing":                                {},
	}
	for _, line := range goList(t, "-deps", "-f", `{{if .Module}}{{if .Module.Main}}{{.ImportPath}} {{join .Imports " "}}{{end}}{{end}}`, "bulkhead/cmd/bulkhead") {
		words := strings.Fields(line)
		for _, imported := range words[1:] {
			for root, allowed := range importers {
				if under(imported, root) && !under(words[0], allowed...) {
					t.Errorf("%s imports %s, which only %v may", words[0], imported, allowed)
				}
			}
			if imported == "bulkhead/engine" && under(words[0], "bulkhead/engine") ||
				imported == "bulkhead/engine/internal/permission" && under(words[0], "bulkhead/engine/internal/permission") ||
				imported == "bulkhead/internal/config" && under(words[0], "bulkhead/mcpsession") {
				t.Errorf("%s imports %s, which lies above it", words[0], imported)
			}
		}
	}
}
