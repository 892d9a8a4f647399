package permission

import (
	"path/filepath"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/permission/shell"
)

// commandAction is the action of every command, whichever shell runs it.
const commandAction = "bash"

// CommandNeeds returns the needs of a bash command that starts in dir: one for each simple command, wherever it stands,
// and one for each file that a redirection opens. There is always at least one of class Command.
func CommandNeeds(command, dir, home string) []Need {
	return scriptNeeds(shell.Parse(command, dir, home))
}

// PowerShellNeeds returns the needs of a PowerShell command: one for each simple command.
func PowerShellNeeds(command string) []Need { return scriptNeeds(shell.ParsePowerShell(command)) }

// InputNeeds returns the needs of writing text to the standard input of a running command. script is the needs that
// text would have as a command of its own.
//
// The command may be a shell or an interpreter, and may have read half a statement before, so the write counts as a
// command that could be anything: only a rule or a mode that allows all commands allows it. The needs in script can only
// make the decision stricter.
func InputNeeds(command, text string, script []Need) []Need {
	write := commandNeed(shell.Unparsed(text))
	write.Resource = command + " <<< " + shell.Quote(text)
	needs := []Need{write}
	for _, n := range script {
		n.Incidental = true
		needs = append(needs, n)
	}
	return needs
}

func scriptNeeds(script shell.Script) []Need {
	var needs []Need
	for _, command := range script.Commands {
		needs = append(needs, commandNeed(command))
	}
	for _, r := range script.Redirections {
		n := needFor(r.File)
		n.redirected = true
		n.unresolved = r.Unresolved
		n.Incidental = r.Guess
		needs = append(needs, n)
	}
	return needs
}

func commandNeed(command *shell.Command) Need {
	return Need{Action: commandAction, Class: Command, Resource: command.Text, command: command}
}

// needFor returns the need to read or to edit a file that a command opens.
func needFor(file shell.File) Need {
	class := Read
	if file.Op == shell.Write {
		class = Edit
	}
	n := fileNeed(class, file.Path)
	n.Named = file.Named
	return n
}

// absolute resolves a file whose path the parser left relative, taking it from the session's folder.
func (p *Policy) absolute(file shell.File) shell.File {
	if !filepath.IsAbs(file.Path) {
		file, _ = shell.ResolveFile(file.Op, fspath.Absolute(p.Dir, p.Home, file.Path))
	}
	return file
}
