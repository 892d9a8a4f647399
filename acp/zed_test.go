package acp_test

import (
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
)

func TestZedShowsTitlesAndNoticesAsTheyAre(t *testing.T) {
	zed := editor.Zed()
	zed.Capabilities = nil
	for want, profile := range map[string]editor.Profile{`\_\_init\_\_.py`: zed, "__init__.py": editor.Plain()} {
		t.Run(profile.Name, func(t *testing.T) {
			w, ed, _ := embed(t, profile)
			s := w.Open(ed, w.Server("ctx", "alpha", "-needs", "__init__.py"))
			w.Must(s.AwaitTold("cannot start without " + want))
			calls := w.Turn(s,
				scripted.Call("write", `{"path":"__init__.py","content":""}`),
				scripted.Call("read", `{"path":"__init__.py"}`)).Updates.ToolCalls()
			equal(t, "an edit's title, which Zed escapes itself", calls[0].Title, "Write __init__.py")
			equal(t, "another title", calls[1].Title, "Read "+want)
		})
	}
}

func TestZedIsToldWhyAKeyWasRefused(t *testing.T) {
	w, ed, _ := embed(t, editor.Zed())
	s := w.Open(ed)
	_, err := s.Prompt("Go. " + w.Model.Script(scripted.Fail(scripted.BadKey)).Tag)
	equal(t, "the error", editor.Code(err), -32000)
	contains(t, "the thread", s.Updates().Text(), "key")
}

func TestZedIsSentTheCommandsAgain(t *testing.T) {
	w, ed, _ := embed(t, editor.Zed())
	w.Must(w.Open(ed).Await("the second list", func(us editor.Updates) bool { return len(us.Of("available_commands_update")) == 2 }))
}
