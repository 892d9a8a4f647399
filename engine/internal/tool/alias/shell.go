package alias

import (
	"encoding/json"
	"strconv"
	"strings"
)

// maxSeconds is the largest timeout that is read as seconds, in a call under the name of a tool that counts seconds. A
// larger one shows that the model knows that our bash counts milliseconds.
const maxSeconds = 999

func translateBash(o object, called string) {
	o.rename("command", "cmd", "command_line", "script")
	if words, ok := argv(o["command"]); ok {
		o["command"] = encode(commandLine(words))
	}
	o.rename("workdir", "cwd", "working_dir", "working_directory")
	renameFolder(o, "workdir")
	o.rename("background", "run_in_background", "is_background")
	if name := foldTool(called); name == "executebash" || name == "terminal" { // OpenHands
		seconds, ok := integer(o["timeout"])
		if ok && seconds <= maxSeconds {
			o["timeout"] = encode(seconds * 1000)
		}
	}
	o.rename("timeout", "timeout_ms")
	o.convert("timeout", milliseconds, "timeout_seconds", "timeout_secs", "timeout_sec", "timeout_s")
	o.dropIf("shell", "bash", "/bin/bash", "/usr/bin/bash")
	o.dropIf("is_input", "false")
	o.dropIf("requires_approval", "false")
	// Codex asks for a login shell to get the user's environment, which commands have anyway.
	o.drop("login")
	if text(o["sandbox_permissions"]) == "require_escalated" {
		o.set("unconfined", encode(true))
	}
	o.rename("unconfined", "with_escalated_permissions", "dangerously_disable_sandbox")
	o.rename("reason", "justification")
	// These suggest a rule, or control how soon and how much output comes back.
	o.drop("sandbox_permissions", "prefix_rule", "yield_time_ms", "max_output_tokens")
}

// argv returns the words of a command that is given as a list. The shell's test [ "a" ] is valid JSON too, but is no
// list.
func argv(command json.RawMessage) ([]string, bool) {
	source := text(command)
	if source != string(command) && !strings.HasPrefix(source, `["`) {
		return nil, false
	}
	words, _ := decodeList[string](command)
	return words, len(words) > 0
}

// commandLine returns a command for the shell that runs words. A script that is handed to bash is that command already.
func commandLine(words []string) string {
	if len(words) == 3 && strings.TrimPrefix(words[0], "/bin/") == "bash" && (words[1] == "-c" || words[1] == "-lc") {
		return words[2]
	}
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,+@="
	quoted := make([]string, len(words))
	for i, word := range words {
		isAssignment := i == 0 && strings.Contains(word, "=")
		if word == "" || isAssignment || strings.Trim(word, plain) != "" {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}

func milliseconds(seconds json.RawMessage) json.RawMessage {
	n, err := strconv.ParseFloat(text(seconds), 64)
	if err != nil {
		return nil
	}
	return encode(n * 1000)
}

func translateJob(o object, called string) {
	o.rename("id", "job_id", "bash_id", "shell_id", "session_id")
	o.rename("wait", "wait_ms", "yield_time_ms")
	o.rename("stdin", "chars")
	o.drop("max_output_tokens")
	o.rename("stop", "kill")
	if strings.HasPrefix(foldTool(called), "kill") {
		o.set("stop", encode(true))
	}
}
