package alias

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"
)

func TestTool(t *testing.T) {
	for name, want := range map[string]string{
		"Read": "read", "read_file": "read", "LS": "read", "functions.Bash": "bash", "run_shell_command": "bash", "str_replace": "edit",
		"WebFetch": "fetch", "TodoWrite": "todo", "ExitPlanMode": "exit_plan", "apply_patch": "apply_patch",
		"replace_in_file": "edit", "list": "read", "patch": "apply_patch", "plan_exit": "exit_plan", "find": "glob",
		"": "", "search": "", "delete_file": "", "WebSearch": "",
	} {
		if got := Tool(name); got != want {
			t.Errorf("Tool(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestArguments(t *testing.T) {
	// An empty want means that the bytes stay as they are.
	for _, c := range []struct{ called, args, want string }{
		{"read", `{ "path": "a", "limit": 1 }`, ""},
		{"read", `[]`, ""},
		{"Read", `{"file_path":"a"}`, `{"path":"a"}`},
		{"read", `{"path":"a","filePath":"a"}`, `{"path":"a"}`},
		{"read", `{"path":"a","file_path":"b"}`, ""},
		{"read", `{"Path":"a","file_path":"b"}`, ""},
		{"read_file", `{"start_line":"10","end_line":12}`, `{"limit":3,"offset":"10"}`},
		{"read_file", `{"end_line":12}`, `{"limit":12}`},
		{"read_file", `{"offset":10,"end_line":2}`, ""},
		{"read_file", `{"should_read_entire_file":true,"start_line_one_indexed":5}`, `{}`},
		{"LS", `{"path":"a","ignore":["node_modules"]}`, `{"path":"a"}`},
		{"exec_command", `{"cmd":"ls","login":true}`, `{"command":"ls"}`},
		{"bash", `{"arguments":{"cmd":"ls"}}`, `{"command":"ls"}`},
		{"bash", `{"parameters":"{\"command\":\"ls\"}"}`, `{"command":"ls"}`},
		{"str_replace_editor", `{"input":{"command":"view","path":"a"}}`, `{"path":"a"}`},
		{"bash", `{"arguments":{"command":"ls"},"timeout":1}`, ""},
		{"bash", `{"arguments":null}`, ""},
		{"apply_patch", `{"input":"*** Begin Patch"}`, ""},
		{"apply_patch", `{"patchText":"a"}`, `{"input":"a"}`},
		{"webfetch", `{"url":"a","format":"markdown","timeout":30}`, `{"url":"a"}`},
		{"search_files", `{"path":"a","regex":"b","file_pattern":"*.c"}`, `{"glob":"*.c","path":"a","pattern":"b"}`},
		{"access_mcp_resource", `{"server_name":"a","uri":"b"}`, `{"server":"a","uri":"b"}`},
		{"grep", `{"ignoreCase":true}`, `{"ignore_case":true}`},
		{"ls", `{}`, `{"path":"."}`},
		{"list_files", `{"path":"a","recursive":true}`, ""},
		{"str_replace_editor", `{"command":"view","path":"a","view_range":[3,-1]}`, `{"offset":3,"path":"a"}`},
		{"str_replace_editor", `{"command":"create","file_text":"<a>"}`, `{"content":"<a>"}`},
		{"str_replace_editor", `{"command":"insert","insert_line":1}`, ""},
		{"edit", `{"filePath":"a","oldString":"x","newString":"","replaceAll":true}`, `{"new_string":"","old_string":"x","path":"a","replace_all":true}`},
		{"edit", `{"edits":[{"oldText":"x","newText":"y"}]}`, `{"new_string":"y","old_string":"x"}`},
		{"edit", `{"edits":[{"oldText":"x"},{"oldText":"y"}]}`, ""},
		{"replace", `{"expected_replacements":2}`, ""},
		{"write", `{"content":"a","append":true}`, ""},
		{"Grep", `{"-n":true,"-i":true,"-A":3,"-C":1,"head_limit":5,"include":"*.go"}`, `{"context":3,"glob":"*.go","ignore_case":true,"limit":5}`},
		{"Grep", `{"output_mode":"count","type":"py"}`, `{"count":true,"glob":"*.{py,pyi}"}`},
		{"grep", `{"case_sensitive":false,"include":["*.a","*.b"],"output_mode":"content"}`, `{"glob":"{*.a,*.b}","ignore_case":true}`},
		{"grep", `{"glob":"*.go","exclude":"*_test.go","multiline":true,"-v":true}`, ""},
		{"glob_file_search", `{"glob_pattern":"*","target_directory":"a"}`, `{"path":"a","pattern":"*"}`},
		{"exec_command", `{"cmd":"ls","cwd":"a","timeout_ms":5,"yield_time_ms":9}`, `{"command":"ls","timeout":5,"workdir":"a"}`},
		{"shell", `{"command":["bash","-lc","a | b"]}`, `{"command":"a | b"}`},
		{"shell", `{"command":["a=b","c=d","","it's $x;","*"]}`, `{"command":"'a=b' c=d '' 'it'\\''s $x;' '*'"}`},
		{"bash", `{"command":"[ \"a\" ]","timeout":30,"env":{"A":"1"}}`, ""},
		{"execute_bash", `{"timeout":30,"is_input":"false"}`, `{"timeout":30000}`},
		{"Bash", `{"run_in_background":true,"timeout_seconds":1.5}`, `{"background":true,"timeout":1500}`},
		{"KillShell", `{"shell_id":"1"}`, `{"id":"1","stop":true}`},
		{"write_stdin", `{"session_id":1,"chars":"y\n","yield_time_ms":9}`, `{"id":1,"stdin":"y\n","wait":9}`},
		{"Task", `{"subagent_type":"general-purpose"}`, `{"agent":"general"}`},
		{"update_plan", `{"plan":[{"step":"a","status":"done"},null]}`, `{"todos":[{"content":"a","status":"completed"},null]}`},
		{"TodoWrite", `{"todos":[{"id":"1","content":"a","status":"in_progress"}],"merge":true}`, ""},
		{"AskUserQuestion", `{"questions":[{"question":"q","header":"h","options":[{"label":"a","description":"b"}]}]}`, `{"options":["a: b"],"question":"q"}`},
	} {
		args := json.RawMessage(c.args)
		got := Arguments(c.called, ToolOfCall(c.called, args), args)
		if want := cmp.Or(c.want, c.args); string(got) != want {
			t.Errorf("%s %s\ngot  %s\nwant %s", c.called, c.args, got, want)
		}
	}
}

func TestArgumentsOfMCPToolsAreLeftAlone(t *testing.T) {
	const args = `{"file_path":"a","security_risk":"low"}`
	if got := Arguments("fs_read", "fs_read", json.RawMessage(args)); string(got) != args {
		t.Errorf("got %s", got)
	}
}

func TestMatch(t *testing.T) {
	tools := []Candidate{{Name: "read"}, {Name: "exit_plan"}}
	for _, ref := range []string{"db query", "my-hub list_issues", "fs delete_file", "a ping", "b ping", "x Go", "x go", "prod_logs tail"} {
		server, tool, _ := strings.Cut(ref, " ")
		tools = append(tools, Candidate{server + "_" + tool, server, tool})
	}
	for name, want := range map[string]string{
		"READ": "read", "functions.db_query": "db_query", "mcp__db__query": "db_query", "mcp_db_query": "db_query",
		"db.query": "db_query", "db/query": "db_query", "db:query": "db_query", "query": "db_query", "x_go": "x_go",
		"my_hub_list-issues": "my-hub_list_issues", "list_issues": "my-hub_list_issues",
		"": "", "ping": "", "plan": "", "file": "", "X_GO": "", "other.query": "", "mcp__other__query": "", "logs_tail": "",
	} {
		if got := Match(name, tools, nil); got != want {
			t.Errorf("Match(%q) = %q, want %q", name, got, want)
		}
	}
	for name, want := range map[string]string{"DB_query": "", "mcp__DB__query": "", "query": "", "fs.delete_file": "fs_delete_file"} {
		if got := Match(name, tools, []string{"DB"}); got != want {
			t.Errorf("while the server DB has failed, Match(%q) = %q, want %q", name, got, want)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add("shell", `{"command":["a"],"timeout_s":"Inf"}`)
	f.Add("todo", `{"plan":"[{\"step\":1}]"}`)
	f.Fuzz(func(t *testing.T, called, args string) {
		got := Arguments(called, Tool(called), json.RawMessage(args))
		if string(got) != args && !json.Valid(got) {
			t.Errorf("got %q", got)
		}
	})
}
