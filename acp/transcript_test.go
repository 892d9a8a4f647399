package acp_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// TestTranscripts plays each conversation in testdata/transcripts. An archive's files are the project, and its comment
// is the conversation:
//
//	editor NAME                the profile, first of all
//	model {reply}              adds a scripted.Reply to what the model will say
//	user KIND                  the option that the user picks from now on
//	> #ID METHOD {params}      the editor sends a request, or without #ID a notification
//	< #ID {result}             the agent's next message is this response,
//	< #ID error {error}        this error,
//	< KIND {update}            this session/update,
//	< METHOD {params}          or this request
//	= FILE "content"           a file of the project holds this
//
// What is expected need only be a part of what comes. "~text" matches a string that holds the text, "$name" is bound
// at first sight, and null matches a member that is absent. Updates of a session's state may come at any time.
func TestTranscripts(t *testing.T) {
	files, err := filepath.Glob("testdata/transcripts/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatal("no transcripts", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if runtime.GOOS == "windows" && strings.Contains(string(archive.Comment), `"bash"`) {
				t.Skip("its commands are for a Unix shell")
			}
			p := newPlayer(world.New(t))
			for _, f := range archive.Files {
				p.world.Write(f.Name, string(f.Data))
			}
			for n, line := range strings.Split(string(archive.Comment), "\n") {
				if err := p.play(line); err != nil {
					t.Fatalf("%s:%d: %s\n%v", file, n+1, line, err)
				}
			}
		})
	}
}

type player struct {
	world  *world.World
	editor *editor.Editor
	bound  map[string]string
	seen   map[int]bool // the messages that have been matched

	mu      sync.Mutex // guards replies
	replies []scripted.Reply
}

func newPlayer(w *world.World) *player {
	p := &player{world: w, bound: map[string]string{"$project": w.Project}, seen: map[int]bool{}}
	w.Model.Handle(func(*scripted.Request) scripted.Reply {
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.replies) == 0 {
			return scripted.Say("The transcript has no more for the model to say.")
		}
		reply := p.replies[0]
		p.replies = p.replies[1:]
		return reply
	})
	return p
}

func (p *player) play(line string) error {
	verb, rest, _ := strings.Cut(line, " ")
	switch verb {
	case "", "#":
	case "editor":
		profiles := append(editor.Profiles(), editor.Plain(), editor.Full())
		p.editor, _ = p.world.Embed(profiles[slices.IndexFunc(profiles, func(p editor.Profile) bool { return p.Name == rest })])
		for i := range p.editor.Messages() {
			p.seen[i] = true
		}
	case "model":
		p.mu.Lock()
		defer p.mu.Unlock()
		p.replies = append(p.replies, scripted.Reply{})
		return json.Unmarshal([]byte(rest), &p.replies[len(p.replies)-1])
	case "user":
		p.editor.OnPermission(func(editor.Permission) string { return rest })
	case ">":
		return p.send(rest)
	case "<":
		return p.expect(rest)
	case "=":
		name, content, _ := strings.Cut(rest, " ")
		if got := fmt.Sprintf("%q", p.world.Read(name)); got != content {
			return fmt.Errorf("the file holds %s", got)
		}
	default:
		return fmt.Errorf("unknown verb %q", verb)
	}
	return nil
}

func (p *player) send(line string) error {
	head, params, _ := strings.Cut(line, " {")
	for name, value := range p.bound {
		quoted, _ := json.Marshal(value)
		params = strings.ReplaceAll(params, `"`+name+`"`, string(quoted))
	}
	id := ""
	if name, method, isRequest := strings.Cut(head, " "); isRequest {
		id, head = fmt.Sprintf(`"id":%q,`, name), method
	}
	return p.editor.WriteLine(fmt.Sprintf(`{"jsonrpc":"2.0",%s"method":%q,"params":{%s}`, id, head, params))
}

// spell returns a message as a transcript has it.
func spell(m editor.Message) (head string, body json.RawMessage) {
	switch {
	case m.Error != nil:
		body, _ = json.Marshal(m.Error)
		return strings.Trim(string(m.ID), `"`) + " error", body
	case m.Method == "":
		return strings.Trim(string(m.ID), `"`), m.Result
	case m.Method == "session/update":
		var params struct{ Update json.RawMessage }
		var update editor.Update
		_, _ = json.Unmarshal(m.Params, &params), json.Unmarshal(params.Update, &update)
		return update.Kind, params.Update
	}
	return m.Method, m.Params
}

func isState(head string) bool {
	return strings.HasSuffix(head, "_update") && head != "tool_call_update"
}

func (p *player) expect(line string) error {
	wantHead, wantBody, _ := strings.Cut(line, " {")
	var want any
	if err := json.Unmarshal([]byte("{"+wantBody), &want); err != nil {
		return err
	}
	var mismatch error
	err := p.editor.Await(wantHead, func() bool {
		for i, m := range p.editor.Messages() {
			head, body := spell(m)
			if m.Sent || p.seen[i] || isState(head) != isState(wantHead) {
				continue
			}
			var got any
			_ = json.Unmarshal(body, &got)
			if head == wantHead {
				p.seen[i] = p.match(want, got)
			}
			if p.seen[i] {
				return true
			}
			if !isState(head) {
				mismatch = fmt.Errorf("got: < %s %s", head, body)
				return true
			}
		}
		return false
	})
	if err != nil {
		return err
	}
	return mismatch
}

func (p *player) match(want, got any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for name, value := range want {
			if ok {
				ok = p.match(value, object[name])
			}
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(want, list, p.match)
	case string:
		text, ok := got.(string)
		if part, partial := strings.CutPrefix(want, "~"); partial {
			return ok && strings.Contains(text, part)
		}
		if !strings.HasPrefix(want, "$") {
			return ok && text == want
		}
		if p.bound[want] == "" {
			p.bound[want] = text
		}
		return text != "" && p.bound[want] == text
	}
	return want == got
}
