package mcpsession

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"testing"
	"testing/synctest"
)

// message is what a scripted server is sent.
type message struct {
	ID     json.RawMessage
	Method string
	Result json.RawMessage
	Error  json.RawMessage
	Raw    json.RawMessage `json:"-"`
	Params struct {
		Name, Cursor, TaskID string
		Arguments, Task      json.RawMessage
		Meta                 struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
}

// peer is a server in memory behind a Custom transport. It can say exactly what
// a test wants, and runs on synctest's clock.
type peer struct {
	script script
	out    chan json.RawMessage
	closed chan struct{}
	hangUp func()
}

// script handles a message, or reports false for the ordinary answer.
type script func(p *peer, m message) bool

func scripted(handle script) Definition {
	return Definition{Name: "ctx", Transport: Custom, Dial: func(context.Context) (Conn, error) {
		p := &peer{script: handle, out: make(chan json.RawMessage, 1024), closed: make(chan struct{})}
		p.hangUp = sync.OnceFunc(func() { close(p.closed) })
		return p, nil
	}}
}

// bubble runs a test on a clock that jumps whenever everything waits.
func bubble(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newWorld(t)) })
}

func (p *peer) Close() error { p.hangUp(); return nil }

func (p *peer) Read(context.Context) (json.RawMessage, error) {
	select {
	case data := <-p.out:
		return data, nil
	case <-p.closed:
		return nil, io.EOF
	}
}

func (p *peer) Write(_ context.Context, data json.RawMessage) error {
	m := message{Raw: data}
	if err := json.Unmarshal(data, &m); err != nil {
		return err
	}
	if handled := p.script(p, m); !handled {
		if answer := ordinaryAnswer(m); answer != "" {
			p.say(answer)
		}
	}
	return nil
}

func ordinaryAnswer(m message) string {
	switch {
	case m.ID == nil || m.Method == "":
		return ""
	case m.Method == "initialize":
		return resultOf(m, hello(`{"tools":{}}`))
	case m.Method == "tools/list":
		return resultOf(m, `{"tools":[{"name":"whoami","inputSchema":{"type":"object"}}]}`)
	case m.Method == "tools/call":
		return resultOf(m, textResult("answered-by-script"))
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"Method not found"}}`, m.ID)
}

func hello(capabilities string) string {
	return `{"protocolVersion":"2025-11-25","serverInfo":{"name":"script","version":"1"},"capabilities":` + capabilities + `}`
}

func textResult(text string) string {
	return fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, text)
}

func resultOf(m message, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, result)
}

func (p *peer) say(text string) bool {
	select {
	case p.out <- json.RawMessage(text):
	case <-p.closed:
	}
	return true
}

func (p *peer) reply(m message, result string) bool { return p.say(resultOf(m, result)) }

func (p *peer) refuse(m message, problem string) bool {
	return p.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":%s}`, m.ID, problem))
}

func (p *peer) notify(method, params string) bool {
	return p.say(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/%s","params":%s}`, method, params))
}

func (p *peer) ask(id int, method, params string) bool {
	return p.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params))
}

// listingOf is a server with these tools.
func listingOf(tools string) Definition {
	return scripted(func(p *peer, m message) bool {
		if m.Method == "tools/list" {
			return p.reply(m, `{"tools":[`+tools+`]}`)
		}
		return false
	})
}
