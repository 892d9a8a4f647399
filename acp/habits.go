package acp

import (
	"bytes"
	"slices"
	"strings"

	"bulkhead/engine"
)

// The editors whose habits are allowed for, by their clientInfo.name.
const (
	codeCompanion = "CodeCompanion.nvim"
	agentShell    = "agent-shell"
	// avante gives no name. It is known by its prompts, and so only from the first of them on.
	avante = "avante.nvim"
)

func (a *agent) editorIs(name string) bool {
	c := a.client.Load()
	return c != nil && c.name == name
}

// relabel changes a new call so that the editor shows its whole title.
func (c *client) relabel(u *toolUpdate) {
	switch {
	case c.name == codeCompanion: // It cuts a title at the first colon, unless it is code.
		u.Title = "`" + strings.ReplaceAll(u.Title, "`", "'") + "`"
	case c.name == avante && u.Kind == "think": // It takes that for its own tool, and shows an empty thought.
		u.Kind = "other"
	}
}

// listsUntitled is false for the editors that make a session whenever a chat is opened, and would offer each by its id.
func (c *client) listsUntitled() bool { return c.name != codeCompanion && c.name != agentShell }

// unpack returns what is new in a prompt, with the user's own words first: there they can be a command, and they name
// the session.
func (t *thread) unpack(prompt []engine.Block) []engine.Block {
	a := t.agent
	switch c := *a.client.Load(); c.name {
	case codeCompanion:
		return lastFirst(t.withoutResent(prompt))
	case "", avante:
		if unwrapped := unwrapAvante(prompt); unwrapped != nil {
			c.name = avante
			a.client.Store(&c)
			return unwrapped
		}
	}
	return prompt
}

// accepted notes a prompt that the session has stored. CodeCompanion sends a stopped one again, ahead of the next.
func (t *thread) accepted(prompt []engine.Block) {
	if t.agent.editorIs(codeCompanion) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.previous = prompt
	}
}

// withoutResent leaves whole a prompt that has nothing more than the previous one: the user means to try again.
func (t *thread) withoutResent(prompt []engine.Block) []engine.Block {
	t.mu.Lock()
	defer t.mu.Unlock()
	same := func(a, b engine.Block) bool { return a.Text == b.Text && a.URI == b.URI && bytes.Equal(a.Data, b.Data) }
	if n := len(t.previous); n < len(prompt) && slices.EqualFunc(t.previous, prompt[:n], same) {
		return prompt[n:]
	}
	return prompt
}

// lastFirst undoes CodeCompanion's order, in which rules and shared files come before the message.
func lastFirst(prompt []engine.Block) []engine.Block {
	last := len(prompt) - 1
	if prompt[last].Type != engine.BlockText {
		return prompt
	}
	return slices.Concat(prompt[last:], prompt[:last])
}

// unwrapAvante returns nil for a prompt that is not avante's. That is its attachments, then the user's last few
// messages, newest first and each marked as a previous one, and then a note that counts them. The session has had all
// but the newest.
func unwrapAvante(prompt []engine.Block) []engine.Block {
	const opening, closing = "<previous_user_message>", "</previous_user_message>"
	if !strings.HasPrefix(prompt[len(prompt)-1].Text, "<system_context>Continuing from previous session") {
		return nil
	}
	for i, b := range prompt {
		if text, ok := strings.CutPrefix(b.Text, opening); ok && b.Type == engine.BlockText {
			return slices.Concat([]engine.Block{engine.Text(strings.TrimSuffix(text, closing))}, prompt[:i])
		}
	}
	return nil
}
