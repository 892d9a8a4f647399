package soak

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

// A request that the editor never answers holds up its own turn and nothing else, and every way out of that turn works.
func TestEditorNeverAnswers(t *testing.T) {
	t.Parallel()
	for method, step := range map[string]scripted.Reply{
		"session/request_permission": call("write", world.JSON{"path": "new.txt", "content": "Not permitted.\n"}),
		"fs/read_text_file":          call("read", world.JSON{"path": "notes.txt"}),
		"fs/write_text_file":         call("write", world.JSON{"path": "new.txt", "content": "Not taken.\n"}),
		"elicitation/create":         call("ctx_elicit", world.JSON{}),
	} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t)
			w.Write("notes.txt", "Some notes.\n")
			ed := w.Launch(editor.Full())
			ed.Ignore(method)
			server := w.Server("ctx", "alpha")
			s, other := w.Open(ed, server), w.Open(ed)
			l := newLedger(s.ID)
			stall := func() world.Running {
				asked := len(ed.Received(method))
				running := w.Start(s, step, scripted.Hang("")) // The file tools give up on the editor in the end.
				w.Must(ed.Await(method, func() bool { return len(ed.Received(method)) > asked }))
				w.Must(newLedger(other.ID).goOn(w, other))
				return running
			}
			stopped := func(running world.Running) {
				if turn := running.End(); turn.StopReason != "cancelled" {
					t.Errorf("the turn ended with %q", turn.StopReason)
				}
			}

			for range size(1, 25) {
				running := stall()
				w.Must(s.Cancel())
				stopped(running)
				w.Must(l.goOn(w, s))

				running = stall()
				w.Must(s.Close())
				stopped(running)
				s = w.Reopen(ed, s.ID, server)
				w.Must(l.goOn(w, s))
			}
			unwritten := func() {
				if _, err := os.Stat(w.Path("new.txt")); err == nil {
					t.Error("a file was written without the editor's answer")
				}
			}
			unwritten()

			stall()
			w.Must(ed.CloseInput())
			if code := ed.ExitCode(); code != 0 {
				t.Errorf("at the end of its input the agent exited with %d", code)
			}
			w.Must(l.audit(w, w.Launch(profile())))
			if method != "fs/write_text_file" { // A permitted write may go to the disk once the editor is gone.
				unwritten()
			}
		})
	}
}

// While the editor reads nothing, a turn prints far more than bulkhead may hold. Stop and HTTP still work, and the editor
// gets every byte once it reads again.
func TestEditorStopsReading(t *testing.T) {
	needsProc(t)
	t.Parallel()
	const (
		lines     = 1000 // of 1,000 bytes each, from each command
		allowance = 16 << 10
	)
	commands := size(32, 256)
	if raced() {
		commands = 2
	}
	w := newWorld(t)
	// In a small window old output is dropped, so that the history does not grow with it.
	w.Configure(world.JSON{"providers": world.JSON{"test": world.JSON{"models": world.JSON{"m": world.JSON{"contextWindow": 100_000}}}}})
	w.Env = append(w.Env, "BULKHEAD_TOKEN="+token)
	ed := w.Launch(editor.Zed(), "--listen", "0")
	api := newHost(t, w)
	s, other := w.Open(ed), w.Open(ed)
	w.Must(s.SetMode("full-access"))
	line := func(n int) string { return fmt.Sprintf("%0999d", n) }
	flood := func(n int) (steps []scripted.Step) {
		for i := range n {
			steps = append(steps, bash(fmt.Sprintf("yes $(printf %%0999d %d) | head -n %d", i, lines)))
		}
		return steps
	}
	w.Turn(s, flood(min(commands, 8))...) // It fills the window.
	hanging := w.Start(other, scripted.Hang(""))
	request := hanging.AwaitRequest(1)
	before, most := memory(t, ed.PID()), 0

	ed.StopReading()
	running := w.Start(s, flood(commands)...)
	for n := 1; n <= commands; n++ {
		running.AwaitRequest(n + 1)
		api.turn()
		most = max(most, memory(t, ed.PID()))
	}
	w.Must(other.Cancel())
	select {
	case <-request.Gone:
	case <-w.Context().Done():
		t.Error("Stop did not reach the model")
	}
	t.Logf("%d MB went unread; memory went from %d KiB to at most %d", commands, before, most)
	if most > before+allowance && !raced() {
		t.Errorf("memory grew by more than %d KiB", allowance)
	}

	ed.ResumeReading()
	for !running.Answered() { // Each wait has its own patience.
		seen := len(ed.Messages())
		w.Must(ed.Await("the rest", func() bool { return running.Answered() || len(ed.Messages()) > seen }))
	}
	shown := running.End().Updates.ToolCalls()
	if reason := hanging.End().StopReason; len(shown) != commands || reason != "cancelled" {
		t.Fatalf("%d of %d calls were shown, and the other turn ended with %q", len(shown), commands, reason)
	}
	for i, c := range shown {
		if output := c.Meta.Output.Data; c.Status != "completed" || output != strings.Repeat(line(i)+"\n", lines) {
			t.Errorf("call %d is %s, with %d bytes of output that are not those it printed", i, c.Status, len(output))
		}
	}
}

const token = "the-token-of-the-soak-tests"

// host is a client of the HTTP API.
type host struct {
	t   *testing.T
	w   *world.World
	url string
}

func newHost(t *testing.T, w *world.World) host {
	t.Helper()
	address := regexp.MustCompile(`"serving HTTP".*"address":"(127\.0\.0\.1:\d+)"`).FindStringSubmatch(w.Log())
	if address == nil {
		t.Fatal("the log names no address")
	}
	return host{t, w, "http://" + address[1] + "/api/session"}
}

// turn plays a turn in a session of its own.
func (h host) turn() {
	h.t.Helper()
	var session struct{ ID string }
	h.w.Must(json.Unmarshal(h.send(http.MethodPost, "", fmt.Sprintf(`{"cwd": %q}`, h.w.Project)), &session))
	script := h.w.Model.Script(scripted.Say("Still here."))
	h.send(http.MethodPost, "/"+session.ID+"/prompt", fmt.Sprintf(`{"text": %q}`, script.Tag))
	events := string(h.send(http.MethodGet, "/"+session.ID+"/events?until=turn_ended", ""))
	h.w.Must(inOrder("event", events, []string{"Still here.", `"end_turn"`}))
	h.send(http.MethodPost, "/"+session.ID+"/close", "")
}

func (h host) send(method, path, body string) []byte {
	h.t.Helper()
	request, err := http.NewRequestWithContext(h.w.Context(), method, h.url+path, strings.NewReader(body))
	h.w.Must(err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	h.w.Must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= 300 {
		h.t.Fatalf("%s %s: %s %s (%v)", method, path, response.Status, answer, err)
	}
	return answer
}
