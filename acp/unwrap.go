package acp

import (
	"bytes"
	"slices"
	"strings"

	"bulkhead/engine"
)

// unwrap returns what is new in a prompt, with the user's own words first. Only there can they be a slash command, and
// give the session its title.
func (t *thread) unwrap(prompt []engine.Block) []engine.Block {
	e := t.agent.editor.Load()
	if e.resendsStoppedPrompt {
		prompt = t.withoutResent(prompt)
	}
	if e.putsMessageLast {
		prompt = lastFirst(prompt)
	}
	if e.mayBeAvante {
		if unwrapped := unwrapAvante(prompt); unwrapped != nil {
			t.agent.editor.Store(&editor{e.Capabilities, habitsOf(avante)})
			return unwrapped
		}
	}
	return prompt
}

// rememberPrompt keeps a prompt that the session has stored, if the editor may send it again.
func (t *thread) rememberPrompt(prompt []engine.Block) {
	if t.agent.editor.Load().resendsStoppedPrompt {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.previous = prompt
	}
}

// withoutResent cuts the previous prompt from the start of this one. If the two are the same it cuts nothing, since the
// user means to try again.
func (t *thread) withoutResent(prompt []engine.Block) []engine.Block {
	t.mu.Lock()
	defer t.mu.Unlock()
	same := func(a, b engine.Block) bool { return a.Text == b.Text && a.URI == b.URI && bytes.Equal(a.Data, b.Data) }
	if n := len(t.previous); n < len(prompt) && slices.EqualFunc(t.previous, prompt[:n], same) {
		return prompt[n:]
	}
	return prompt
}

// lastFirst moves the last block to the front, if it is text.
func lastFirst(prompt []engine.Block) []engine.Block {
	last := len(prompt) - 1
	if prompt[last].Type != engine.BlockText {
		return prompt
	}
	return slices.Concat(prompt[last:], prompt[:last])
}

// unwrapAvante returns the newest message and the attachments of a prompt from avante, and nil for any other prompt.
// avante sends its attachments, then the user's last few messages, newest first and each marked as a previous one, and
// then a note that counts them.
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
