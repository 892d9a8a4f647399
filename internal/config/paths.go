package config

import (
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
)

// Paths says where bulkhead keeps its files. Each is absolute, or empty when the user has no home folder.
type Paths struct {
	Home       string
	ConfigFile string // the user's settings
	ConfigDir  string // the user's instructions, skills, commands and agents
	Data       string // sessions, credentials and logs; never empty
}

// Locate finds the paths that env names. It creates nothing.
func Locate(env Env) (Paths, error) {
	home := homeDir(env)
	p := Paths{
		Home:      home,
		ConfigDir: xdgDir(env.Get("XDG_CONFIG_HOME"), home, ".config"),
		Data:      xdgDir(env.Get("XDG_DATA_HOME"), home, ".local/share"),
	}
	if p.ConfigDir != "" {
		p.ConfigFile = filepath.Join(p.ConfigDir, "config.json")
	}
	var errFile, errData error
	if file := env.Get("BULKHEAD_CONFIG"); file != "" {
		p.ConfigFile, errFile = filepath.Abs(expandHome(file, home))
	}
	if dir := env.Get("BULKHEAD_DATA"); dir != "" {
		p.Data, errData = filepath.Abs(expandHome(dir, home))
	}
	if p.Data == "" && errData == nil {
		errData = errors.New("there is no home folder to keep sessions in: set HOME or BULKHEAD_DATA")
	}
	return p, errors.Join(errFile, errData)
}

// homeDir asks the system when the environment is silent: some editors start an agent with almost none.
func homeDir(env Env) string {
	names := []string{"HOME"}
	if runtime.GOOS == "windows" {
		names = []string{"USERPROFILE", "HOME"}
	}
	for _, name := range names {
		if home := env.Get(name); filepath.IsAbs(home) {
			return filepath.Clean(home)
		}
	}
	if u, err := user.Current(); err == nil && filepath.IsAbs(u.HomeDir) {
		return u.HomeDir
	}
	return ""
}

// xdgDir ignores a relative base, as the XDG specification asks: it would put our files inside a repository.
func xdgDir(base, home, fallback string) string {
	switch {
	case filepath.IsAbs(base):
		return filepath.Join(base, "bulkhead")
	case home != "":
		return filepath.Join(home, fallback, "bulkhead")
	}
	return ""
}

// expandHome does for a leading ~ what a shell would have done.
func expandHome(path, home string) string {
	rest, ok := strings.CutPrefix(path, "~")
	if !ok || home == "" || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path
	}
	return home + rest
}

func absolute(path, base string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
