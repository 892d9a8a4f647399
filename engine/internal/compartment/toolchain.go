package compartment

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/httpclient"
	"bulkhead/internal/proc"
	"bulkhead/internal/proc/sandbox/layout"
)

// toolchain returns what a server needs in order to start, wherever it was installed: its program, the scripts that this is
// given, and the installations that PATH leads to.
func (h *Host) toolchain(program, path string, spec proc.Spec) []string {
	inHome := func(names string) (paths []string) {
		for name := range strings.FieldsSeq(names) {
			paths = append(paths, filepath.Join(h.paths.Home, name))
		}
		return paths
	}
	needed := inHome(".rustup .volta .local/lib .local/share/uv/python .local/share/uv/tools .local/share/pipx .local/pipx .local/share/mise .tool-versions")
	for _, entry := range httpclient.Variables(spec.Env) { // certificate authorities
		if _, value, _ := strings.Cut(entry, "="); filepath.IsAbs(value) {
			needed = append(needed, value)
		}
	}
	needed = append(needed, program, h.packageOf(fspath.ResolveOrClean(program)))
	for _, dir := range append(filepath.SplitList(path), filepath.Dir(program), filepath.Dir(fspath.ResolveOrClean(program))) {
		installation := filepath.Dir(fspath.ResolveOrClean(dir))
		if filepath.IsAbs(dir) && isInstallation(installation) && !slices.Contains(inHome(".local"), installation) {
			needed = append(needed, installation)
		}
	}
	for _, argument := range spec.Command[1:] {
		if slices.Contains(strings.Fields(".js .mjs .cjs .ts .py .rb .sh .jar"), filepath.Ext(argument)) {
			needed = append(needed, h.packageOf(fspath.ResolveOrClean(fspath.Absolute(spec.Dir, "", argument))))
		}
	}
	return needed
}

// isInstallation tells the folder of a runtime, a virtual environment or a version manager from one that merely has a bin.
func isInstallation(dir string) bool {
	return exists(filepath.Join(dir, "shims")) || exists(filepath.Join(dir, "bin")) && exists(filepath.Join(dir, "lib")) && !exists(filepath.Join(dir, ".git"))
}

// packageOf returns the folder that a script loads its modules from, or else the script itself.
func (h *Host) packageOf(script string) string {
	if before, _, found := strings.Cut(script, "/node_modules/"); found {
		return filepath.Join(before, "node_modules")
	}
	for dir := filepath.Dir(script); !layout.Inside(dir, h.home()) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "package.json")) || exists(filepath.Join(dir, "pyproject.toml")) {
			return dir
		}
	}
	return script
}

// serverVariables keeps of the inherited environment only what any program needs, since the rest may hold the tokens of other
// servers. Version managers are told where they are, as home is no longer the user's.
func (h *Host) serverVariables(inherited []string, home string) []string {
	env := httpclient.Variables(inherited)
	for name := range strings.FieldsSeq("PATH LANG LC_ALL LC_CTYPE TZ TERM USER LOGNAME SHELL PWD JAVA_HOME GOROOT " +
		"REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT UV_NATIVE_TLS PYENV_VERSION") {
		if value, ok := proc.Getenv(inherited, name); ok {
			env = append(env, name+"="+value)
		}
	}
	for pair := range strings.FieldsSeq("RUSTUP_HOME=.rustup PYENV_ROOT=.pyenv VOLTA_HOME=.volta ASDF_DATA_DIR=.asdf MISE_DATA_DIR=.local/share/mise") {
		name, usual, _ := strings.Cut(pair, "=")
		value, ok := proc.Getenv(inherited, name)
		if !ok {
			value = filepath.Join(h.paths.Home, usual)
		}
		if _, err := os.Stat(value); err == nil {
			env = append(env, name+"="+value)
		}
	}
	return append(env, "HOME="+home)
}
