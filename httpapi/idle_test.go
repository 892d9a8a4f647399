package httpapi

import (
	"testing"
	"testing/synctest"
	"time"

	"bulkhead/engine"
	"bulkhead/fixtures/scripted"
)

func TestUnusedSessionsAreClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, setup{inMemory: true, Options: Options{IdleTimeout: time.Hour}})
		editor := engine.Attachment{Cwd: h.dir, Client: engine.Client{Attended: true}}
		sessions := map[string]string{"unused": h.create(), "used": h.create(), "parent": h.create(), "loaded": h.create()}
		sessions["child"] = h.create(`"parentId":"` + idOf(sessions["parent"]) + `"`)
		sessions["editor's"] = must(h.engine.Create(t.Context(), engine.CreateOptions{Attachment: editor})).ID()
		must(h.engine.Open(t.Context(), idOf(sessions["loaded"]), editor))
		after := func(d time.Duration, closed ...string) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			want := map[string]bool{}
			for _, name := range closed {
				want[name] = true
			}
			for name, s := range sessions {
				if _, err := h.engine.Session(t.Context(), idOf(s)); (err != nil) != want[name] {
					t.Errorf("%s: closed is %t, want %t", name, err != nil, want[name])
				}
			}
		}
		after(59 * time.Minute)
		h.state(sessions["used"])
		h.state(sessions["child"])
		after(time.Minute, "unused")
		h.want(204, "POST "+sessions["unused"]+"/open", "")
		after(59*time.Minute, "used", "parent", "child")
		after(time.Minute, "used", "parent", "child", "unused")
	})
}

// A model needs a real network and so a real clock. The test waits on no time, though: the end of the second session
// tells when the timeout has passed.
func TestATurnAtWorkIsUseAndAnUnansweredOneIsNot(t *testing.T) {
	h := newHost(t, setup{Options: Options{IdleTimeout: time.Second}})
	begin := func(step scripted.Step) (string, *observer) {
		s := h.create()
		h.prompt(s, step)
		return s, h.observe(s, "")
	}
	working, events := begin(scripted.Hang("working"))
	events.await(engine.EventText)
	_, events = begin(scripted.Call("bash", `{"command":"touch a"}`))
	events.await(engine.EventRequest)
	if end := events.await(engine.EventTurnEnded).End; end.Reason != engine.StopCancelled {
		t.Errorf("the unanswered turn ended with %+v", end)
	}
	if got := h.state(working); !got.Open || !got.Busy {
		t.Errorf("the working session is %+v", got)
	}
	h.want(204, "POST "+working+"/cancel", "")
	h.observe(working, "?until=closed").rest()
	if h.state(working).Open {
		t.Error("the stream ended, and the session is open")
	}
}
