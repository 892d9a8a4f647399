// Package alias accepts the names that other agents give to tools and arguments. Models are trained in those agents,
// and bring their names along. No alias is ever shown to a model.
//
// Only what has one sure meaning is translated. Everything else is left as it came, so that the tool refuses it and
// says what it takes. alias.go translates the names of built-in tools, and match.go those of MCP tools. arguments.go
// translates arguments, with a file for each group of tools.
package alias

import (
	"encoding/json"
	"strings"
)

// Tool returns the name of the built-in tool that name stands for, or "".
func Tool(name string) string {
	if listsFolder(name) {
		return "read"
	}
	switch foldTool(name) {
	case "read", "readfile", "view", "viewfile":
		return "read"
	case "write", "writefile", "writetofile", "createfile":
		return "write"
	case "edit", "editfile", "multiedit", "replace", "strreplace", "searchreplace", "replaceinfile", "replacestringinfile",
		"strreplaceeditor", "strreplacebasededittool", "fileeditor":
		return "edit"
	case "applypatch", "patch":
		return "apply_patch"
	case "grep", "grepsearch", "grepfiles", "searchfiles", "searchfilecontent", "rg", "ripgrep":
		return "grep"
	case "glob", "globfilesearch", "find", "findfiles":
		return "glob"
	case "fetch", "webfetch", "fetchurl":
		return "fetch"
	case "bash", "shell", "localshell", "shellcommand", "runshellcommand", "execcommand", "executecommand", "executebash",
		"runcommand", "runterminalcmd", "runterminalcommand", "runinterminal", "terminal", "container.exec":
		return "bash"
	case "job", "bashoutput", "killshell", "killbash", "writestdin":
		return "job"
	case "task", "agent":
		return "task"
	case "todo", "todowrite", "writetodos", "updateplan":
		return "todo"
	case "question", "askuser", "askuserquestion", "askfollowupquestion", "requestuserinput":
		return "question"
	case "exitplan", "exitplanmode", "planexit":
		return "exit_plan"
	case "skill", "activateskill", "useskill":
		return "skill"
	case "execute":
		return "execute"
	case "listresources", "listmcpresources", "listmcpresourcestool":
		return "list_resources"
	case "readresource", "readmcpresource", "readmcpresourcetool", "accessmcpresource":
		return "read_resource"
	}
	return ""
}

// ToolOfCall is Tool for a call whose arguments are at hand. Some agents have one tool that views, creates and edits
// files, as its "command" says.
func ToolOfCall(name string, args json.RawMessage) string {
	tool := Tool(name)
	var o object
	if tool != "edit" {
		return tool
	}
	if err := json.Unmarshal(args, &o); err != nil {
		return tool
	}
	o = o.unwrapped()
	var call struct{ Command string }
	_ = json.Unmarshal(encode(o), &call) // a command that is no string is none of these
	switch call.Command {
	case "view":
		return "read"
	case "create":
		return "write"
	}
	return tool
}

func listsFolder(name string) bool {
	switch foldTool(name) {
	case "ls", "list", "listdir", "listdirectory", "listfiles":
		return true
	}
	return false
}

func foldTool(name string) string { return fold(withoutNamespace(name)) }

// withoutNamespace removes the prefix under which a model's prompt format lists all tools.
func withoutNamespace(name string) string {
	name = strings.TrimSpace(name)
	for _, prefix := range []string{"functions.", "functions:", "default_api.", "default_api:", "tools."} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

// fold makes snake_case, kebab-case and camelCase alike. Unlike textfmt.Fold it keeps spaces, and leaves a flag such as
// -C as it is, since -c is another.
func fold(name string) string {
	if len(name) == 2 && name[0] == '-' {
		return name
	}
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}
