package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/identity"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func testUser(t *testing.T) *user {
	t.Helper()
	t.Parallel()
	u := must(newUser(t.TempDir()))
	t.Cleanup(u.model.Close)
	return u
}

// command prepares a run of bulkhead that cannot outlive the test.
func (u *user) command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	cmd := exec.CommandContext(ctx, "bulkhead", args...)
	cmd.Dir, cmd.Env = u.work, append(u.environ(), "PATH="+os.Getenv("PATH"), "SYSTEMROOT="+os.Getenv("SYSTEMROOT"))
	t.Cleanup(func() { cancel(); _ = cmd.Wait() })
	return cmd
}

// start starts cmd, and returns the first line of its stdout.
func start(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	stdout := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n')))
}

func (u *user) output(t *testing.T, args ...string) string {
	t.Helper()
	out, _ := u.command(t, args...).CombinedOutput()
	return string(out)
}

func (u *user) data(name string) string {
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(u.home, "data", name)))))
}

func get(t *testing.T, address, token string) (status int, body string) {
	t.Helper()
	r := must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
	r.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func TestServeMakesATokenAndKeepsItPrivate(t *testing.T) {
	u := testUser(t)
	first := u.command(t, "serve", "--listen", ":0")
	first.Stderr = must(os.Create(filepath.Join(u.home, "stderr")))
	defer first.Stderr.(*os.File).Close()
	address := start(t, first)
	token := u.data("http-token")
	if status, _ := get(t, address+"/api/session", token); status != http.StatusOK || !strings.HasPrefix(address, "http://127.0.0.1:") {
		t.Errorf("%s gave %d", address, status)
	}
	said := u.data("../stderr") + u.data("logs/bulkhead.log")
	if strings.Contains(said, token) || !strings.Contains(said, "http-token") {
		t.Errorf("it must name the file, and never the token: %s", said)
	}
	if mode := must(os.Stat(filepath.Join(u.home, "data", "http-token"))).Mode(); runtime.GOOS != "windows" && mode != 0o600 {
		t.Errorf("the token's file has the mode %v", mode)
	}
	if status, _ := get(t, start(t, u.command(t, "serve", "--listen", "0"))+"/api/session", token); status != http.StatusOK {
		t.Errorf("a second process answered the token with %d", status)
	}

	own := u.command(t, "serve", "--listen", "0")
	own.Env = append(own.Env, "BULKHEAD_TOKEN=chosen")
	ownAddress := start(t, own)
	for token, want := range map[string]int{"chosen": http.StatusOK, token: http.StatusUnauthorized} {
		if status, _ := get(t, ownAddress+"/api/session", token); status != want {
			t.Errorf("with BULKHEAD_TOKEN set, %q gave %d", token, status)
		}
	}
	if got := u.output(t, "serve", "--listen", strings.TrimPrefix(address, "http://")); !strings.Contains(got, "cannot listen on") {
		t.Errorf("on a port that is taken: %s", got)
	}
}

func TestHTTPBesideAnEditor(t *testing.T) {
	u := testUser(t)
	cmd := u.command(t)
	ed := must(editor.Launch(editor.Options{Command: []string{cmd.Path, "--listen", "0"}, Env: cmd.Env, Dir: u.work, SkipSchema: true}))
	defer ed.Close()
	must(ed.Initialize())
	s := must(ed.NewSession(u.work, editor.Stdio("db", must(exec.LookPath("identity")))))

	var entry struct{ Address string }
	if err := json.NewDecoder(strings.NewReader(u.data("logs/bulkhead.log"))).Decode(&entry); err != nil {
		t.Fatal(err)
	}
	if _, body := get(t, "http://"+entry.Address+"/api/session/"+s.ID+"/mcp", u.data("http-token")); !strings.Contains(body, `"name":"db"`) {
		t.Errorf("the editor's session has %s", body)
	}
	if got := u.output(t, "run", "--session", s.ID, "hi"); !strings.Contains(got, "another") {
		t.Errorf("a run in the editor's session gave %s", got)
	}
	if err := ed.Close(); err != nil || ed.Stderr() != "" {
		t.Errorf("it ended with %v, and said %q", err, ed.Stderr())
	}
}

func TestStdinLimits(t *testing.T) {
	u := testUser(t)
	for _, c := range []struct {
		args        []string
		stdin, want string
	}{
		{[]string{"run"}, strings.Repeat("x", 16<<20+1), "limit of 16384 KiB"},
		{[]string{"auth", "login", "openai"}, strings.Repeat("x", 16<<10+1), "limit of 16 KiB"},
		{[]string{"run"}, "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "binary data"},
		{[]string{"auth", "login", "openai"}, "\xff\xfek\x00e\x00y\x00\r\x00\n\x00", "Stored"},
	} {
		cmd := u.command(t, c.args...)
		cmd.Stdin = strings.NewReader(c.stdin)
		if got, _ := cmd.CombinedOutput(); !strings.Contains(string(got), c.want) {
			t.Errorf("%s with %.20q gave %q, want %q", c.args, c.stdin, got, c.want)
		}
	}
	if got := u.data("credentials.json"); !strings.Contains(got, `"key"`) {
		t.Errorf("a key in UTF-16 was stored as %s", got)
	}
}

// protectedServer is an MCP server that is its own authorization server, and lets in whoever asks.
func protectedServer(t *testing.T) string {
	t.Helper()
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	base, mux, inner := "http://"+l.Addr().String(), http.NewServeMux(), identity.Handler(identity.Options{})
	for path, body := range map[string]string{
		"/.well-known/oauth-protected-resource/mcp": `{"resource":"BASE/mcp","authorization_servers":["BASE"]}`,
		"/.well-known/oauth-authorization-server": `{"issuer":"BASE","authorization_endpoint":"BASE/authorize","token_endpoint":"BASE/token",
			"response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`,
		"/token": `{"access_token":"granted","token_type":"Bearer"}`,
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.ReplaceAll(body, "BASE", base))
		})
	}
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer granted" {
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	})
	server := &httptest.Server{Listener: l, Config: &http.Server{Handler: mux}}
	server.Start()
	t.Cleanup(server.Close)
	return base + "/mcp"
}

func TestMCPLoginAndLogout(t *testing.T) {
	u := testUser(t)
	u.output(t, "mcp", "add", "docs", "--json", `{"url":"`+protectedServer(t)+`","oauth":{"client_id":"test"}}`)
	listed := func(want string) {
		t.Helper()
		if got := u.output(t, "mcp", "list"); !strings.Contains(got, want) {
			t.Fatalf("mcp list gave %s, want %q", got, want)
		}
	}
	listed("bulkhead mcp login docs")
	login := u.command(t, "mcp", "login", "docs")
	get(t, start(t, login), "")
	if err := login.Wait(); err != nil {
		t.Fatal(err)
	}
	listed("connected")
	u.output(t, "mcp", "logout", "docs")
	listed("needs_auth")
}
