package shell

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"bulkhead/engine/internal/permission"
	cmdline "bulkhead/engine/internal/permission/shell"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/proc"
)

// maxInline is the longest command passed as an argument. Linux refuses one of 128 KiB.
const maxInline = 64 << 10

const powerShell = "PowerShell"

// interpreter is the program that runs commands.
type interpreter struct {
	name, path string
	// byFile says that commands always go through a script file. Windows has short command lines, and each shell there
	// takes quotes apart in its own way.
	byFile bool
}

func findInterpreter(env []string) interpreter {
	if runtime.GOOS == "windows" {
		return findOnWindows(env)
	}
	if path := firstProgram(env, "bash", "/bin/bash"); path != "" {
		return interpreter{name: "bash", path: path}
	}
	return interpreter{name: "sh", path: "/bin/sh"}
}

// findOnWindows looks for bash beside git and not in PATH, where it is usually WSL's, which sees other paths.
func findOnWindows(env []string) interpreter {
	var roots, candidates []string
	if git := firstProgram(env, "git"); git != "" {
		up := filepath.Dir(filepath.Dir(git)) // git is in cmd, bin or mingw64\bin
		roots = append(roots, up, filepath.Dir(up))
	}
	for _, place := range [][2]string{{"ProgramFiles", "Git"}, {"LOCALAPPDATA", "Programs/Git"}} {
		if base, _ := proc.Getenv(env, place[0]); base != "" {
			roots = append(roots, filepath.Join(base, place[1]))
		}
	}
	for _, root := range roots {
		candidates = append(candidates, filepath.Join(root, "bin", "bash.exe"))
	}
	if path := firstProgram(env, candidates...); path != "" {
		return interpreter{name: "Git Bash", path: path, byFile: true}
	}
	path := firstProgram(env, "pwsh", "powershell")
	if path == "" {
		system, _ := proc.Getenv(env, "SystemRoot")
		path = filepath.Join(system, "System32", "WindowsPowerShell", "v1.0", "powershell.exe")
	}
	return interpreter{name: powerShell, path: path, byFile: true}
}

func firstProgram(env []string, names ...string) string {
	for _, name := range names {
		if path, err := proc.LookPath(name, "", env); err == nil {
			return path
		}
	}
	return ""
}

// inFolder returns the command that goes to dir and runs command there.
func (in interpreter) inFolder(dir, command string) string {
	if in.name == powerShell {
		return cmdline.PowerShellIn(dir, command)
	}
	return cmdline.CommandIn(dir, command)
}

func (in interpreter) needs(command, dir, home string) []permission.Need {
	if in.name == powerShell {
		return permission.PowerShellNeeds(command)
	}
	return permission.CommandNeeds(command, dir, home)
}

// argv returns the arguments that run command, and a function to call once it has ended.
func (in interpreter) argv(command string, w *tool.Workspace) (argv []string, cleanUp func(), err error) {
	cleanUp = func() {}
	if !in.byFile && len(command) <= maxInline {
		return []string{in.path, "-c", "--", command}, cleanUp, nil
	}
	argv = []string{in.path}
	pattern := "command-*.sh"
	if in.name == powerShell {
		argv = append(argv, "-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File")
		pattern = "command-*.ps1"
		// Without the byte order mark, Windows PowerShell reads the file in the local code page.
		command = "\uFEFF[Console]::OutputEncoding = [Text.UTF8Encoding]::new(); $ProgressPreference = 'SilentlyContinue'\n" +
			command + "\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }\n"
	}
	file, err := w.Create(pattern)
	if err == nil {
		cleanUp = func() { _ = os.Remove(file.Name()) }
		_, err = file.WriteString(command)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return nil, cleanUp, fmt.Errorf("cannot write the command to a script: %w", err)
	}
	return append(argv, filepath.ToSlash(file.Name())), cleanUp, nil
}

// unattended returns env with the settings that keep common programs from waiting for a person.
func unattended(env []string, dir string) []string {
	return append(slices.Clone(env),
		"PWD="+dir, "TERM=dumb", "PYTHONUNBUFFERED=1",
		// A command is judged as if cd went where it says.
		"CDPATH=",
		"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "AWS_PAGER=",
		// Git goes on with the message that it proposed, and stops if that is empty.
		"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never", "GH_PROMPT_DISABLED=1",
		"PIP_NO_INPUT=1", "DEBIAN_FRONTEND=noninteractive",
	)
}
