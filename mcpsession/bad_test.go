package mcpsession

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"bulkhead/mcpsession/internal/client"
)

const badMarker = "serve-badly"

func badServer() Definition {
	self, _ := os.Executable()
	return Definition{Name: "ctx", Command: []string{self, badMarker}}
}

// runBadServerIfAsked serves on stdio, with a tool for each way to misbehave.
func runBadServerIfAsked() {
	if len(os.Args) < 2 || os.Args[1] != badMarker {
		return
	}
	flood := func(to *os.File, line string) {
		for chunk := []byte(strings.Repeat(line, 4000/len(line))); ; {
			_, _ = to.Write(chunk)
		}
	}
	fmt.Print("\ufeffStarting... ")
	serveStdio(func(m message) bool {
		switch m.Params.Name {
		case "flood stderr":
			go flood(os.Stderr, "noise\n")
		case "flood stderr in one line":
			go flood(os.Stderr, "noise")
		case "flood stdout":
			go flood(os.Stdout, "noise\n{\"level\":\"info\"}\n")
		case "flood requests":
			go flood(os.Stdout, `{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n")
		case "100 MB":
			fmt.Print(`{"result":"`)
			for chunk, i := bytes.Repeat([]byte("x"), 1e6), 0; i < 100; i++ {
				_, _ = os.Stdout.Write(chunk)
			}
			fmt.Println(`"}`)
			return true
		case "20 MB of stderr", "20 MB of stdout", "20 MB of stderr in one line":
			to, chunk := os.Stderr, strings.Repeat("x", 4000)
			if strings.HasSuffix(m.Params.Name, "stdout") {
				to = os.Stdout
			}
			if !strings.HasSuffix(m.Params.Name, "line") {
				chunk += "\n"
			}
			for range 5000 {
				_, _ = to.WriteString(chunk)
			}
		case "deaf":
			fmt.Println(ordinaryAnswer(m))
			blockUntilKilled()
		case "close stdout":
			_ = os.Stdout.Close()
		case "blab":
			fmt.Printf(`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":"logged %s"}}`+"\n", os.Getenv("ODD"))
			fmt.Fprintf(os.Stderr, "\x1b[31mprinted\x1b[0m %s%s\n", strings.Repeat(".", 275), os.Getenv("ODD"))
			os.Exit(3)
		}
		return false
	})
}

// blockUntilKilled reads a pipe that nobody writes to. An empty select would end the process as a deadlock.
func blockUntilKilled() {
	r, w, err := os.Pipe()
	if err != nil {
		panic(err)
	}
	defer w.Close()
	_, _ = r.Read(make([]byte, 1))
}

// serveStdio gives the ordinary answer to whatever handle reports false for.
func serveStdio(handle func(message) bool) {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var m message
		decodeLenient(in.Bytes(), &m)
		handled := handle(m)
		if answer := ordinaryAnswer(m); !handled && answer != "" {
			fmt.Print(answer + "\r\n")
		}
	}
	os.Exit(0)
}

func logged(w *world) *observer.ObservedLogs {
	core, logs := observer.New(zap.InfoLevel)
	w.options.Log = zap.New(core)
	return logs
}

func TestFloodCostsNoCallAndLittleLog(t *testing.T) {
	for _, flood := range []string{"flood stderr", "flood stderr in one line", "flood stdout", "flood requests"} {
		t.Run(flood, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			logs := logged(w)
			s := w.scope(nil, badServer())
			w.call(s, flood, "", Caller{})
			w.wantWho(w.scope(nil, w.local("alpha")), "alpha")
			w.wantWho(s, "script")
			s.Close()
			if logs.Len() > 201 {
				t.Errorf("%d lines were logged", logs.Len())
			}
		})
	}
}

func TestHugeLineFailsItsCallAlone(t *testing.T) {
	w := newWorld(t)
	s := w.scope(nil, badServer())
	pid := info(s).PID
	_, err := w.try(s, "100 MB", "", Caller{})
	wantError(t, err, "more than 32 MiB")
	w.wantWho(s, "script")
	if info(s).PID != pid {
		t.Error("the server was restarted")
	}
}

func TestServerThatStopsReading(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var problems recorder[string]
	def := with(badServer(), func(d *Definition) { d.Timeouts.Execution = time.Second })
	s := w.open(nil, ScopeOptions{OnChange: func(c Change) { problems.add(c.Server.Error) }}, def)
	pid := info(s).PID
	w.call(s, "deaf", "", Caller{})
	for range 2 { // the first fills the pipe, and the second finds it full
		ctx, cancel := context.WithTimeout(w.ctx, 100*time.Millisecond)
		_, err := s.CallTool(ctx, "ctx", "x", []byte(`{"x":"`+strings.Repeat("x", 1<<18)+`"}`), Caller{})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
	w.awaitInfo(s, func(i ServerInfo) bool { return i.Status == Connected && i.PID != pid })
	w.wantWho(s, "script")
	s.Close()
	wantWords(t, strings.Join(problems.all(), ""), "stopped reading its stdin")
}

func TestServerThatClosesItsStdoutIsRestarted(t *testing.T) {
	w := newWorld(t)
	s := w.scope(nil, badServer())
	_, err := w.try(s, "close stdout", "", Caller{})
	wantError(t, err, "closed its stdout")
	w.wantWho(s, "script")
}

func TestSecretsAreMaskedInErrorsAndLogs(t *testing.T) {
	w := newWorld(t)
	logs := logged(w)
	s := w.scope(nil, with(badServer(), func(d *Definition) {
		d.Env = map[string]string{"ODD": "hunter-two-and-more", "MODE": "production", "API_KEY": "Open-Sesame", "DB_PASSWORD": "app_user"}
	}))
	_, err := w.try(s, "blab", "", Caller{})
	wantError(t, err, "exit status 3", "printed ...", "[hidden]")
	text := fmt.Sprint(err, info(s).Error)
	for _, entry := range logs.All() {
		text += fmt.Sprint(entry.ContextMap())
	}
	wantWords(t, text, "logged [hidden]")
	if strings.Contains(text, "hunter") {
		t.Errorf("a secret shows in %q", text)
	}
	if got := w.scope(s).Mask("production app_user Open-Sesame"); got != "production app_user [hidden]" {
		t.Errorf("masked to %q", got)
	}
}

func TestErrorsHideWhatTheModelMaySeeAndWhatWasInherited(t *testing.T) {
	const inherited = "ghp_a1B2c3D4e5F6g7H8i9J0"
	w := newWorld(t, func(o *Options) { o.Environ = append(o.Environ, "ODD="+inherited) })
	for _, env := range []map[string]string{nil, {"ODD": "app_user"}} {
		_, err := w.try(w.scope(nil, with(badServer(), func(d *Definition) { d.Env = env })), "blab", "", Caller{})
		wantError(t, err, "...[hidden]")
	}
}

func TestEndlessListsAreCut(t *testing.T) {
	for _, c := range []struct {
		words             string
		perPage, size, of int
		circle            bool
	}{
		{words: "more than 1000 pages", perPage: 1, of: client.MaxPages},
		{words: "more than 10000 entries", perPage: 5000, of: client.MaxItems},
		{words: "larger than 16 MiB", perPage: 1, size: 6 << 20, of: 2},
		{words: "circle", perPage: 1, of: 2, circle: true},
	} {
		bubble(t, func(w *world) {
			listed := 0
			got := w.wantStatus(w.scope(nil, scripted(func(p *peer, m message) bool {
				if m.Method != "tools/list" {
					return false
				}
				var tools []string
				for range c.perPage {
					listed++
					tools = append(tools, fmt.Sprintf(`{"name":"t%d","x":"%s"}`, listed, strings.Repeat("x", c.size)))
				}
				cursor := listed
				if c.circle {
					cursor = 1
				}
				return p.reply(m, fmt.Sprintf(`{"tools":[%s],"nextCursor":"%d"}`, strings.Join(tools, ","), cursor))
			})), Connected)
			wantWords(w, strings.Join(got.Warnings, ""), c.words)
			if len(got.Tools) != c.of {
				w.Errorf("%s: %d tools", c.words, len(got.Tools))
			}
		})
	}
}

func TestBadToolCostsOnlyItself(t *testing.T) {
	bubble(t, func(w *world) {
		const sound = `{"type":"object", "properties":{"z":{},"a":true}}`
		got := info(w.scope(nil, listingOf(`{"name":"sound","inputSchema":`+sound+`},{"name":"sound"},{"name":"bare","description":5},
			{"name":"sloppy","inputSchema":{"properties":[],"required":null}},{"name":"text","inputSchema":"{}"},
			{"name":"array","inputSchema":{"type":"array"}},{"name":"odd","inputSchema":{"properties":{"a":"string"}}}`+strings.Repeat(",null", 20))))
		if !slices.Equal(toolNames(got), []string{"sound", "bare", "sloppy"}) || string(got.Tools[0].InputSchema) != sound ||
			string(got.Tools[2].InputSchema) != `{"properties":{},"required":[],"type":"object"}` || len(got.Warnings) != maxWarnings+1 {
			w.Errorf("got %v and %q", toolNames(got), got.Warnings)
		}
		wantWords(w, strings.Join(got.Warnings, ""), "listed twice", `"text"`, `"array"`, `"odd"`, "no name", "14 more tools")
	})
}

func TestOnlyTheToolListCanFailOrDelayAStart(t *testing.T) {
	bubble(t, func(w *world) {
		const broken = `{"code":-32004,"message":"database is down"}`
		w.wantStatus(w.scope(nil, scripted(func(p *peer, m message) bool {
			if m.Method == "tools/list" {
				return p.refuse(m, broken)
			}
			return false
		})), Failed, "tools could not be listed", "database is down")

		began := time.Now()
		s := w.scope(nil, scripted(func(p *peer, m message) bool {
			switch m.Method {
			case "initialize":
				return p.reply(m, hello(`{"tools":{},"prompts":{},"resources":{}}`))
			case "prompts/list":
				return p.refuse(m, broken)
			case "resources/list":
				time.AfterFunc(5*time.Second, func() { p.reply(m, `{"resources":[{"uri":"a:b"}]}`) })
			}
			return m.Method == "resources/list"
		}))
		w.wantWho(s, "script")
		if time.Since(began) != extrasGrace {
			w.Errorf("the tools waited %v", time.Since(began))
		}
		if got := w.awaitInfo(s, func(i ServerInfo) bool { return len(i.Resources) == 1 }); len(got.Warnings) != 1 {
			w.Errorf("the warnings are %q, want one for the prompts", got.Warnings)
		}
	})
}

func TestCeaselessChangesAreListedRarely(t *testing.T) {
	bubble(t, func(w *world) {
		var lists atomic.Int32
		s := w.scope(nil, scripted(func(p *peer, m message) bool {
			if m.Method == "tools/list" {
				lists.Add(1)
				p.notify("tools/list_changed", "{}")
			}
			return false
		}))
		view := s.View()
		time.Sleep(time.Minute)
		before := lists.Load()
		time.Sleep(10 * maxRelistPause)
		if got := lists.Load() - before; got != 10 || s.View() != view {
			w.Errorf("listed %d times, or the same list changed the view", got)
		}
	})
}

func TestCeaselessQuestionsAreBounded(t *testing.T) {
	bubble(t, func(w *world) {
		var open, rounds atomic.Int32
		s := w.scope(nil, scripted(func(p *peer, m message) bool {
			if m.Params.Name == "rounds" {
				rounds.Add(1)
				return p.reply(m, `{"resultType":"input_required","requestState":"again"}`)
			}
			for id := 0; m.Params.Name == "burst" && id < 500; id++ {
				p.ask(id, "elicitation/create", "{}")
			}
			return m.Params.Name == "burst"
		}))
		_, err := w.try(s, "rounds", "", Caller{})
		wantError(w, err, "more input")
		finish := w.start(s, "burst", Caller{Elicit: func(ctx context.Context, _ Elicitation) (ElicitResult, error) {
			open.Add(1)
			<-ctx.Done()
			return ElicitResult{}, ctx.Err()
		}})
		synctest.Wait()
		_ = finish(true)
		if rounds.Load() != client.MaxRounds || open.Load() != 64 {
			w.Errorf("%d rounds and %d questions", rounds.Load(), open.Load())
		}
	})
}
