package shell

import (
	"slices"
	"strings"
	"unicode"

	"bulkhead/engine/internal/permission/fspath"
)

// ParsePowerShell takes apart a PowerShell command that has only plain words joined by ;, |, && and ||. Anything with
// quotes, variables, blocks or redirections is returned as one [Unparsed] command.
func ParsePowerShell(command string) Script {
	pieces := strings.FieldsFunc(strings.ReplaceAll(command, "&&", ";"), func(r rune) bool { return strings.ContainsRune(";|\n\r", r) })
	var commands []*Command
	for _, piece := range pieces {
		fields := strings.Fields(piece)
		if len(command) > maxScriptLength || len(pieces) > maxCommands || strings.ContainsFunc(piece, specialInPowerShell) {
			commands = nil
			break
		}
		if len(fields) > 0 {
			commands = append(commands, powerShellCommand(fields))
		}
	}
	if len(commands) == 0 {
		whole := Unparsed(command)
		whole.FoldCase = true
		return Script{Commands: []*Command{whole}}
	}
	setPowerShellKeys(command, commands)
	return Script{Commands: commands}
}

// setPowerShellKeys gives each command its own text as its key, or the whole text if that has a pipe or changes folder.
func setPowerShellKeys(whole string, commands []*Command) {
	together := strings.Contains(whole, "|") || slices.ContainsFunc(commands, func(cmd *Command) bool {
		return among(fspath.Fold(cmd.Words[0]), "cd chdir sl set-location pushd push-location popd pop-location")
	})
	for _, cmd := range commands {
		cmd.Keys = []string{cmd.Text}
		if together {
			cmd.Keys = []string{strings.TrimSpace(whole)}
		}
	}
}

// PowerShellIn returns the PowerShell command that runs command in dir.
func PowerShellIn(dir, command string) string {
	if strings.ContainsFunc(dir, specialInPowerShell) || strings.ContainsAny(dir, " \t") {
		dir = "'" + strings.ReplaceAll(dir, "'", "''") + "'"
	}
	return "cd " + dir + "; " + command
}

func specialInPowerShell(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" \t-_./\\:=+*?~", r)
}

func powerShellCommand(fields []string) *Command {
	args := make([]word, len(fields))
	for i, f := range fields {
		args[i] = word{text: f, source: f}
	}
	name := programName(args[0])
	cmd := &Command{Text: strings.Join(fields, " "), FoldCase: true, Words: fields}
	cmd.ReadOnly = name == "git" && args[0].text == name && gitOnlyReads(args[1:]) || among(fspath.Fold(fields[0]),
		"get-childitem gci ls dir get-content gc cat type get-location pwd get-item select-string sls test-path "+
			"measure-object select-object sort-object write-output echo")
	cmd.markOpaqueIf(among(name, "iex invoke-expression icm invoke-command start saps start-process cmd powershell pwsh bash sh wsl sal set-alias new-alias"))
	names := []string{name}
	if among(name, powerShellRemovers) {
		names = strings.Fields(powerShellRemovers)
	}
	for _, name := range names {
		cmd.addForms(slices.Concat([]word{literal(name)}, args[1:]))
	}
	cmd.Accesses = powerShellAccesses(name, args[1:])
	// These stay relative, since the folder is not known here.
	for _, f := range fields[1:] {
		if cmd.ReadOnly {
			cmd.Files = append(cmd.Files, File{Op: Read, Path: f})
		} else {
			cmd.Files = append(cmd.Files, File{Op: Write, Path: f})
		}
	}
	return cmd
}

const powerShellRemovers = "remove-item rm ri del erase rd rmdir"

// powerShellAccesses returns what the usual commands for files change. The paths may be relative.
func powerShellAccesses(name string, args []word) []Access {
	operands := slices.DeleteFunc(slices.Clone(args), isOption)
	deep := among(name, powerShellRemovers+" move-item mi mv move rename-item rni ren")
	switch {
	case deep, among(name, "set-content add-content ac clear-content clc out-file tee-object tee new-item ni mkdir md"):
	case among(name, "copy-item cpi cp copy") && len(operands) > 0:
		operands = operands[len(operands)-1:]
	default:
		return nil
	}
	var accesses []Access
	for i, w := range operands {
		isDestination := i > 0 && i == len(operands)-1 && !among(name, powerShellRemovers)
		a := Access{File: File{Op: Write, Path: w.text}, Deep: deep && !isDestination}
		if star := strings.IndexAny(w.text, "*?"); star >= 0 {
			a = Access{File: File{Op: Write, Path: w.text[:strings.LastIndexAny(w.text[:star], `/\`)+1]}, Deep: true, Guess: true}
		}
		accesses = append(accesses, a)
	}
	return accesses
}
