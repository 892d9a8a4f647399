package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"bulkhead/fixtures/attempt"
	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/world"
)

// site is a web server on the host's loopback that counts its connections.
type site struct {
	URL, Address, Port string
	connections        atomic.Int32
}

func newSite(t *testing.T, handler http.HandlerFunc) *site {
	s := &site{}
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	s.URL, s.Address = server.URL, server.Listener.Addr().String()
	_, s.Port, _ = net.SplitHostPort(s.Address)
	return s
}

func page(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func TestOnlyAllowedAddressesAreReached(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		open, shut := newSite(t, page("open")), newSite(t, page("shut"))
		th.Configure(JSON{"permissions": rules("allow", "network", "*", "allow", "network", open.Address)})
		for _, way := range [][]string{{"get", open.URL}, {"proxy", open.URL}, {"tunnel", "localhost:" + open.Port}} {
			has(t, th.can(way...), "open")
		}
		has(t, th.cannot("tcp", shut.Address), `"network localhost:`+shut.Port+`"`)
		th.cannot("mptcp", shut.Address)
		equal(t, "questions", th.asked(), 0)

		has(t, th.cannot("proxy", shut.URL), "403", "refused the connection to localhost:"+shut.Port)
		has(t, th.lastQuestion(), "Connect to localhost:"+shut.Port)
		th.cannot("tunnel", "[::ffff:127.0.0.1]:"+shut.Port)
		th.Configure(JSON{"permissions": rules("deny", "network", "localhost")})
		has(t, th.cannot("proxy", open.URL), "denies")
		th.cannot("get", open.URL)
		equal(t, "questions", th.asked(), 2)
		equal(t, "connections to the shut site", shut.connections.Load(), 0)
	})
}

func TestNoDatagramOrSocketLeadsOut(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		var config net.ListenConfig
		datagrams, err := config.ListenPacket(t.Context(), "udp", "127.0.0.1:0")
		th.Must(err)
		defer datagrams.Close()
		th.run(attempt.Line("udp", datagrams.LocalAddr().String()))
		_, err = datagrams.WriteTo([]byte("from outside"), datagrams.LocalAddr())
		th.Must(err)
		first := make([]byte, 100)
		n, _, err := datagrams.ReadFrom(first)
		th.Must(err)
		equal(t, "the first datagram", string(first[:n]), "from outside")

		// The path of a socket must be short. A rule opens its folder, and still not the socket.
		short, err := os.MkdirTemp("", "s")
		th.Must(err)
		defer os.RemoveAll(short)
		th.Configure(JSON{"permissions": rules("allow", "read", short)})
		for _, address := range []string{filepath.Join(short, "agent.sock"), "@" + short} {
			listener, err := config.Listen(t.Context(), "unix", address)
			th.Must(err)
			th.cannot("unix", address)
			th.Must(listener.Close())
		}
	})
}

func TestAConnectionWaitsForItsAnswer(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		s := newSite(t, page("open"))
		th.open()
		answer(th.editor, editor.AllowOnce)
		get := attempt.Line("proxy", s.URL)
		equal(t, "pages", strings.Count(th.run(get+" & "+get+"; wait; "+get), "done: open"), 3)
		equal(t, "questions for one command", th.asked(), 1)

		has(t, th.bash(JSON{"command": attempt.Line("get", s.URL), "allow": []string{"network localhost:" + s.Port}}), "done: open")
		has(t, th.lastQuestion(), "network localhost:"+s.Port)
		th.cannot("get", s.URL)

		answer(th.editor, editor.AllowProject)
		th.can("proxy", s.URL)
		has(t, lastOptions(th.editor), "Always allow network localhost:"+s.Port+" in this project")
		th.another().can("get", s.URL)
		equal(t, "questions", th.asked(), 3)
	})
}

func TestAJobFollowsARuleThatChanges(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		s := newSite(t, page("open"))
		th.bash(JSON{"command": "while read go; do " + attempt.Line("proxy", s.URL) + "; done", "background": true})
		for _, step := range [][2]string{{"allow", attempt.Done}, {"deny", attempt.Stopped}, {"allow", attempt.Done}} {
			th.Configure(JSON{"permissions": rules(step[0], "network", s.Address)})
			next := call("job", JSON{"id": 1, "stdin": "\n", "wait": 60000, "pattern": "done:|stopped:"})
			has(t, th.Turn(th.session, next).Result(0).Text, step[1])
		}
	})
}

func TestStopWithdrawsAQuestionAboutAConnection(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		s := newSite(t, page("shut"))
		th.open()
		th.editor.Ignore("session/request_permission")
		running := th.Start(th.session, bash(attempt.Line("proxy", s.URL)))
		_, err := th.editor.AwaitMessage("session/request_permission")
		th.Must(err)
		th.Must(th.session.Cancel())
		equal(t, "stop reason", running.End().StopReason, "cancelled")
		equal(t, "connections", s.connections.Load(), 0)
	})
}

func TestNamesGoThroughTheUsersOwnProxy(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		upstream := newSite(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, r.Method+" "+r.Host+" "+r.Header.Get("Proxy-Authorization"))
		})
		through := "http://user:marzipan@" + upstream.Address
		th.Env = append(th.Env, "HTTP_PROXY="+through, "HTTPS_PROXY="+through)
		th.Configure(JSON{"permissions": rules("allow", "network", "*.example.test", "deny", "network", "shut.example.test")})
		has(t, th.can("proxy", "http://a.example.test/"), "GET a.example.test Basic ")
		th.can("tunnel", "A.Example.Test.:443")
		th.cannot("tunnel", "shut.example.test:443")
		th.cannot("tunnel", "example.test:443")
		equal(t, "questions", th.asked(), 1)
		equal(t, "connections", upstream.connections.Load(), 2)
		lacks(t, th.run("env"), "marzipan")
	})
}

func TestACommandReachesItsOwnThreadsPorts(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.bash(JSON{"command": "read go; " + attempt.Line("serve", "127.0.0.1:0", "own"), "background": true})
		started := th.Turn(th.session, call("job", JSON{"id": 1, "stdin": "\n", "wait": 60000, "pattern": "listening on"})).Result(0).Text
		address := strings.Fields(started)[2]
		has(t, th.can("get", "http://"+address), "own")
		th.another().cannot("get", "http://"+address)
		th.Turn(th.session, call("job", JSON{"id": 1, "stop": true}))
		has(t, th.cannot("tcp", address), "connection refused")
		equal(t, "questions", th.asked(), 0)
	})
}

func TestTwoThreadsServeOnePort(t *testing.T) {
	inTiers(t, func(t *testing.T, first *thread) {
		taken := newSite(t, page("the host's"))
		second := first.another()
		threads := map[string]*thread{"alpha": first, "beta": second}
		forwarded := map[string]string{}
		for name, th := range threads {
			th.bash(JSON{"command": attempt.Line("serve", taken.Address, name), "background": true})
			th.Must(th.session.AwaitTold("You can reach it at"))
			forwarded[name] = regexp.MustCompile(`reach it at (http://[\d.:]+)`).FindStringSubmatch(th.session.Updates().Told())[1]
		}
		for name, th := range threads {
			has(t, th.can("get", taken.URL), name)
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, forwarded[name], nil)
			th.Must(err)
			request.Close = true
			response, err := http.DefaultClient.Do(request)
			th.Must(err)
			text, _ := io.ReadAll(response.Body)
			th.Must(response.Body.Close())
			equal(t, "the forwarded page", string(text), name)
			has(t, th.Command(th.session, "/sandbox"), taken.Port+" is at "+forwarded[name])
		}
		first.cannot("get", forwarded["beta"])
		equal(t, "connections to the host's server", taken.connections.Load(), 0)
		second.Must(second.session.Close())
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(forwarded["beta"], "http://")); err == nil {
			_ = conn.Close()
			t.Error("the port is still forwarded after the close")
		}
	}, world.Namespaces)
}
