package textcall

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"bulkhead/engine/internal/model"
)

func find(text string) Found {
	tools := []*model.Tool{
		{Name: "bash", Schema: json.RawMessage(`{"properties":{"command":{"type":"string"},"timeout":{"type":"integer"},"background":{"type":"boolean"}}}`)},
		{Name: "write", Schema: json.RawMessage(`{"properties":{"content":{"type":"string"}}}`)},
	}
	return Find(text, tools, func(name string) bool {
		return slices.Contains([]string{"bash", "write", "job", "fetch", "read_file"}, name)
	})
}

// show gives what was found as the calls, and then the text after a bar.
func show(found Found) string {
	var shown string
	for _, call := range found.Calls {
		shown += call.Name + string(call.Args)
	}
	if found.Text != "" {
		shown += "|" + found.Text
	}
	return shown + found.Problem
}

const (
	args   = `{"command": "ls"}`
	call   = `{"name": "bash", "arguments": ` + args + `}`
	hermes = "<tool_call>" + call + "</tool_call>"
	qwen   = "<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>"
	invoke = "<invoke name=\"bash\">\n<parameter name=\"command\">ls</parameter>\n</invoke>"
	ls     = `bash{"command":"ls"}`
)

func formsOfOneCall() []string {
	return []string{
		hermes,
		"<tool_call>\n" + call + "\n</tool_call><|im_end|>",
		"<tool_call>[" + call + "]</tool_call>",
		"<tool_call>\n" + call,
		"<tool_call>\n```json\n" + call + "\n```\n</tool_call>",
		`<tool_call>{"name":"bash","parameters":` + args + `}</tool_call>`,
		`<tool_call>{"input":` + args + `,"name":"bash"}</tool_call>`,
		`<tool_call>{"name":"bash","command":"ls"}</tool_call>`,
		`<tool_call>{"id":"1","type":"function","function":{"name":"bash","arguments":"{\"command\": \"ls\"}"}}</tool_call>`,
		qwen,
		qwen + "\n</tool_call>",
		"<tool_call>\n" + qwen + "\n</tool_call>",
		"<tool_call>\n<function=bash>\n<parameter=command>ls</parameter>\n</tool_call>",
		strings.ReplaceAll(qwen, "\n", "\r\n"),
		"<tool_call>bash\n<arg_key>command</arg_key>\n<arg_value>ls</arg_value>\n</tool_call>",
		invoke,
		"<minimax:tool_call>\n" + invoke + "\n</minimax:tool_call>",
		"<function_calls>\n    " + invoke + "\n</function_calls>",
		`<｜DSML｜function_calls><｜DSML｜invoke name="bash"><｜DSML｜parameter name="command" string="true">ls</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜function_calls>`,
		"[TOOL_CALLS] [" + call + "]",
		"[TOOL_CALLS]bash[ARGS]" + args,
		"[TOOL_CALLS]bash[CALL_ID]a1b2c3d4e[ARGS]" + args + "</s>",
		"[TOOL_CALLS]bash" + args,
		"<|python_tag|>" + call + "<|eom_id|>",
		"<function=bash>" + args + "</function>",
		`[bash(command="ls")]`,
		`<|tool_call_start|>[bash(command='ls')]<|tool_call_end|>`,
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>bash\n```json\n" + args + "\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
		"<｜tool▁call▁begin｜>bash<｜tool▁sep｜>" + args + "<｜tool▁call▁end｜>",
		"<|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0<|tool_call_argument_begin|>" + args + "<|tool_call_end|><|tool_calls_section_end|>",
		"<|start|>assistant<|channel|>commentary to=functions.bash <|constrain|>json<|message|>" + args + "<|call|>",
		"<|start|>assistant to=functions.bash<|channel|>commentary json<|message|>" + args,
		"assistantcommentary to=functions.bash json" + args,
		`<|tool_call>call:bash{command:<|"|>ls<|"|>}<tool_call|>`,
		"<start_function_call>call:bash{command:<escape>ls<escape>}<end_function_call>",
		"<tools>\n" + call + "\n</tools>",
		"<|tool_call|>[" + call + "]<|end_of_text|>",
		"<function_call> " + call,
		"<|tool_call|>[" + call + "]<|/tool_call|><|end|>",
		"functools[" + call + "]",
		"<|START_ACTION|>[\n    " + `{"tool_call_id": "0", "tool_name": "bash", "parameters": ` + args + "}\n]<|END_ACTION|>",
		"<|tool_call_start|>[" + call + "]<|tool_call_end|>",
		"<seed:tool_call>\n<function=bash>\n<parameter=command>ls</parameter>\n</function>\n</seed:tool_call>",
	}
}

func expect(t *testing.T, text, want string) {
	t.Helper()
	if got := show(find(text)); got != want {
		t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
	}
}

func TestEveryFormIsRunUnlessQuoted(t *testing.T) {
	for _, text := range formsOfOneCall() {
		expect(t, text, ls)
		expect(t, text+"\n"+text, ls+ls)
		expect(t, "Let me look.\n\n"+text+"\n", ls+"|Let me look.")
		expect(t, "Like so:\n````\n"+text+"\n````\nSee?", "")
		expect(t, "Like so:\n\n    "+strings.ReplaceAll(text, "\n", "\n    "), "")
		expect(t, "> "+strings.ReplaceAll(text, "\n", "\n> "), "")
		expect(t, "    "+strings.ReplaceAll(text, "\n", "\n    "), ls)
		expect(t, "Here is an example:\n"+text+"\n"+text, "")
		expect(t, "The README has this example, which I did not run:\n\n"+text+"\n\nThat is all.", "")
		expect(t, "Qwen writes this.\n"+text+"\nThat is its format.", "")
		expect(t, "It has:\n<pre><code>\n"+text+"\n</code></pre>", "")
		expect(t, "Maybe I could do\n"+text+"\nBut no.\n</think>\nThe answer is 4.", "")
		expect(t, "Well.\n<think>\n"+text+"\n</think>", "")
		expect(t, "Hm.</think>\n"+text, ls+"|Hm.</think>")
		expect(t, "It writes "+text+" to list files.", "")
		if !strings.Contains(text, "`") {
			expect(t, "Like so: `"+text+"`", "")
		}
	}
}

func TestCalls(t *testing.T) {
	for text, want := range map[string]string{
		call:                              ls,
		call + "\n" + call:                ls + ls,
		call + "\n</tool_call>":           ls,
		"[" + call + "," + call + "]":     ls + ls,
		`{"tool_calls":[` + call + `]}`:   ls,
		`bash(command="ls")`:              ls,
		"Looking." + hermes + hermes:      ls + ls + "|Looking.",
		"Use ``` for code.\n" + hermes:    ls + "|Use ``` for code.",
		`[job(), nothing()]`:              "job{}nothing{}",
		"Looking: " + hermes:              ls + "|Looking:",
		"ok[TOOL_CALLS]bash" + args:       ls + "|ok",
		"I will read `a` " + qwen:         ls + "|I will read `a`",
		"```\nx\n```\n" + hermes:          ls + "|```\nx\n```",
		"The <tool_call> tag:\n" + hermes: ls + "|The <tool_call> tag:",
		"<tool_call>job</tool_call>":      "job{}",

		"<|python_tag|>" + call + "; " + call:                   ls + ls,
		"[TOOL_CALLS]bash" + args + "[TOOL_CALLS]job[ARGS]{}":   ls + "job{}",
		`<tool_call>{"name":"nothing"}</tool_call>`:             "nothing{}",
		`<|tool_call>call:job{a:{b:[1,true]},c:-2}<tool_call|>`: `job{"a":{"b":[1,true]},"c":-2}`,

		`[job(a=None, b=[1.5, {'k': True},], c='it\'s\n\d\u00e9', d=r"\n", e="""x"y""")]`:                                                          `job{"a":null,"b":[1.5,{"k":true}],"c":"it's\n\\dé","d":"\\n","e":"x\"y"}`,
		"<function=bash><parameter=command>\n5\n</parameter><parameter=timeout>\n5\n</parameter><parameter=background>True</parameter></function>": `bash{"command":"5","timeout":5,"background":true}`,
		"<invoke name=\"write\"><parameter name=\"content\">a\n</parameter></invoke>":                                                              `write{"content":"a\n"}`,
	} {
		expect(t, text, want)
	}
}

func TestCallsRunWhateverTheProseIsAbout(t *testing.T) {
	for _, prose := range []string{
		"The example fails.", "It looks like the format is wrong:", "Let me read the example file:", "I did not run the tests yet.",
		"For example, x may be nil. Let me check:", "The <code> tag is missing.", "One is missing: <think> opens it.", "The <think> tag and the </think> tag are missing.",
		"```markdown\n# Title\n```", "```md\n```go\nx\n```\n```", "For example:\n" + qwen + "\nNow for real.",
		"I could do\n" + qwen + "\nor\n<tool_call>{\n</think>", "<seed:think>Hm</seed:think>",
	} {
		expect(t, prose+"\n"+hermes, ls+"|"+prose)
	}
	expect(t, "A.\n"+hermes+"\nB.\n"+hermes, ls+ls+"|A.\nB.")
	expect(t, "Hm.</think>\n"+call+"\n"+call, ls+ls+"|Hm.</think>")
	const thought = "<|START_THINKING|>Hm<|END_THINKING|>"
	expect(t, thought+"<|START_ACTION|>["+call+"]<|END_ACTION|>", ls+"|"+thought)
}

func TestAnnouncedCallsAreSentBack(t *testing.T) {
	for _, text := range formsOfOneCall() {
		for _, reply := range []string{
			"I will run the tests now.\n\n````xml\n" + text + "\n````",
			"````json\n" + text + "\n````\nThis will run the tests.",
			"Running it.\n    " + strings.ReplaceAll(text, "\n", "\n    "),
			"I will run it.\n" + text + "\nThen I will check the format.",
			"A.\n" + text + "\nB.",
			"The fix:\n````go\nx := 1\n" + text,
			"Let me try it like this:\n" + text,
		} {
			if found := find(reply); found.Problem == "" {
				t.Errorf("%s\ngot %s", reply, show(found))
			}
		}
	}
	expect(t, "Let me run it: "+hermes+"\nI will wait.", "Text follows the call, and a call must end the reply.")
}

func TestValuesAreKeptExactly(t *testing.T) {
	for _, value := range []string{"", "\n  a &amp; b\n\n", `{"a": 1}`, "```go\nx\n```", hermes, qwen, "<tool_call>\n" + qwen + "\n</tool_call>", "a </parameter> b <parameter=c> d", "a\n</think>\nb"} {
		want := `write{"content":` + string(encode(value)) + "}"
		expect(t, "<tool_call>\n<function=write>\n<parameter=content>\n"+value+"\n</parameter>\n</function>\n</tool_call>", want)
		expect(t, `<tool_call>{"name":"write","arguments":{"content":`+string(encode(value))+"}}</tool_call>", want)
	}
}

func TestProblems(t *testing.T) {
	for text, want := range map[string]problem{
		"<tool_call>":                                           errTruncated,
		"<tool_call>" + call[:30]:                               errTruncated,
		call[:35]:                                               errTruncated,
		hermes + "\n<tool_call>{":                               errTruncated,
		strings.TrimSuffix(qwen, "</function>"):                 errTruncated,
		"<function=bash>\n<parameter=command>\nl":               "lacks its </parameter>",
		"<tool_call>{'name': 'bash'}</tool_call>":               "JSON is not valid",
		"<tool_call>" + call + "}</tool_call>":                  errMalformed,
		"<tool_call>\nls -l\n</tool_call>":                      errMalformed,
		"<tool_call>" + args + "</tool_call>":                   errData,
		`[bash("ls")]`:                                          errUnnamed,
		"```json\n" + call + "\n```":                            errFenced,
		"```xml\n" + qwen + "\n```":                             errFenced,
		"```\n" + call[:35]:                                     errFenced,
		"I will run this.\n" + call:                             errInProse,
		call + "\nI will wait.":                                 errInProse,
		"I will run it.\n" + call + "\nThen I will check.":      errInProse,
		"I will run it.\n" + call[:35] + "\nThen I will check.": "JSON is not valid",
		"<tool_call>" + call + "\nWaiting.":                     errFollowed,
		"I will run " + hermes:                                  errInProse,
		"Action: bash\nAction Input: ls":                        errForm,

		`{"name":"bash","arguments":{},"timeout":1}`:                             errData,
		"<read_file>\n<path>a</path>\n</read_file>":                              errForm,
		"So:\n```tool_code\nprint(default_api.bash(command='ls'))\n```":          errFenced,
		`<tool_call>{"name":"bash","arguments":"ls"}</tool_call>`:                errArguments,
		`<tool_call>{"name":"bash","arguments":{},"timeout":1}</tool_call>`:      errData,
		"<function=bash><parameter=a>\n1\n<parameter=b>2</parameter></function>": "lacks its </parameter>",
	} {
		found := find(text)
		if !strings.Contains(strings.ToLower(found.Problem), strings.ToLower(string(want))) || found.Calls != nil {
			t.Errorf("%s\ngot  %s\nwant %s", text, show(found), want)
		}
	}
}

func TestOrdinaryRepliesAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		"", "Done.", "<tool_call>[]</tool_call>", "[]", "{}", "[1, 2]",
		"<tool_call> opens a call, and </tool_call> ends it.",
		"<tool_call>{…}</tool_call> is the form.",
		"<function=bash> opens a call.",
		"The tag is <tool_call>",
		"It uses [TOOL_CALLS], or to=functions.bash.",
		"Use a tag, e.g. " + hermes + ".",
		hermes + " is how Qwen lists files.",
		"For example: " + hermes + "\n\nThe server parses it.",
		"For example:\n" + call + "\nThe server parses it.",
		"For example:\n```json\n" + call + "\n```",
		"```json\n" + call + "\n```\nThat is a call.",
		"The format is:\n```json\n" + call + "\n```\nThat is all.",
		"A call looks like this:\n```xml\n" + hermes + "\n```",
		"Let me show you one:\n```json\n" + call + "\n```",
		"I will not run this:\n```json\n" + call + "\n```",
		"You can send:\n```json\n" + call + "\n```\nThis will list the files.",
		"```json\n" + call + "\n```\nLet me know if it helps.",
		"I will add this:\n```json\n" + call + ",\n{}\n```",
		"I will add this:\n```python\nfetch(url='a')\n```",
		"For example:\n```\n" + hermes,
		"For example:\n<tool_call>\n{\"name\": \"bash\", \"arguments\": …}\n</tool_call>",
		"The README:\n```markdown\n# Calls\n```\n" + hermes + "\n```\n```\nThat is all.",
		"The README:\n```markdown\n```sh\nls\n```\n" + hermes + "\n```",
		"Well.\n<think>\n" + hermes,
		"1. Write it:\n   ~~~\n   " + hermes + "\n   ~~~",
		`{"name": "bash", "version": "5.2"}`,
		`{"name": "bash", "args": ["-c", "ls"]}`,
		"It looks so:\n{\"name\": \"bash\", \"arguments\": {...}}\nThe server parses it.",
		`{"name": "Ada", "arguments": {}}`,
		`{"name": "bash", "parameters": {"type": "object", "properties": {}}}`,
		"{\"examples\": [\n" + call + "\n]}",
		"```js\nfetch(\"https://example.com\")\n```",
		"```python\nPROMPT = '''\n" + hermes + "\n'''\n```",
		"[write(path)](docs.md)", "[x] done", "write(2) returns a count.", "job() lists the jobs.",
		"<invoke name=\"partner\">\n</invoke>",
		"functools.partial binds arguments.", "assistant replies come next.",
	} {
		expect(t, text, "")
	}
}

// Each of these would take minutes if the search were quadratic.
func TestHostileRepliesAreReadInLinearTime(t *testing.T) {
	for _, unit := range []string{"a <function=a><parameter=b>", "[\n", "{\"a\":\n", "` ``", "a <tool_call>", " ", "x. assistant ", hermes, "a " + hermes, "```tool_code\n[job(a='\n```\n", call + "\n", "<pre>", "```md\n", "    [\n", "    " + hermes + "\n", "<tool_call>{\n</think>\n", "    \n"} {
		find("x\n" + strings.Repeat(unit, 1<<20/len(unit)) + "x")
	}
}

func FuzzFind(f *testing.F) {
	for _, text := range formsOfOneCall() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		found := find(text)
		if len(found.Calls) == 0 && found.Text != "" || len(found.Calls) > 0 && found.Problem != "" {
			t.Errorf("found %+v", found)
		}
		for _, call := range found.Calls {
			if call.Name == "" || !json.Valid(call.Args) || call.Args[0] != '{' {
				t.Errorf("call %q with %q", call.Name, call.Args)
			}
		}
	})
}
