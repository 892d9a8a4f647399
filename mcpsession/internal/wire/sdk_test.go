package wire

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The tests in this file show the reasons for what the package does without the SDK. If one fails after an upgrade, that
// code can go.

func bareTransport(via http.RoundTripper) *mcp.StreamableClientTransport {
	return &mcp.StreamableClientTransport{Endpoint: fakeURL, HTTPClient: &http.Client{Transport: via}, MaxEventSize: 1 << 10}
}

func connectBare(t *testing.T, transport mcp.Transport) mcp.Connection {
	t.Helper()
	conn, err := transport.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// callBare sends firstRequest through the SDK alone, and reports whether a result came.
func callBare(t *testing.T, conn mcp.Connection) bool {
	if err := conn.Write(t.Context(), firstRequest()); err != nil {
		return false
	}
	msg, _ := conn.Read(t.Context())
	answer, ok := msg.(*jsonrpc.Response)
	return ok && answer.Error == nil
}

func TestSDKFailsAtTextInStdout(t *testing.T) {
	_, stdin := io.Pipe()
	stdout := io.NopCloser(strings.NewReader("Starting...\n" + response("7") + "\n"))
	conn := connectBare(t, &mcp.IOTransport{Reader: stdout, Writer: stdin})
	if msg, err := conn.Read(t.Context()); err == nil {
		t.Errorf("the SDK skips the text, and reads %+v", msg)
	}
}

func TestSDKEndsTheSessionForOneBadAnswer(t *testing.T) {
	status := http.StatusRequestEntityTooLarge
	conn := connectBare(t, bareTransport(fakeServer(func(*http.Request) (int, string, io.Reader) {
		return status, "application/json", strings.NewReader(response("7"))
	})))
	first := callBare(t, conn)
	status = http.StatusOK
	if second := callBare(t, conn); first || second {
		t.Errorf("answered: the first call %v, the second %v", first, second)
	}
}

func TestSDKReadsABodyOfAnySize(t *testing.T) {
	const size = MaxMessage + 1<<20
	for _, status := range []int{http.StatusOK, http.StatusBadRequest} {
		body := new(spaces)
		callBare(t, connectBare(t, bareTransport(fakeServer(func(*http.Request) (int, string, io.Reader) {
			return status, "application/json", io.LimitReader(body, size)
		}))))
		if body.n < size {
			t.Errorf("the SDK read only %d bytes of a %d", body.n, status)
		}
	}
}

func TestSDKLosesACallToAnOddStream(t *testing.T) {
	for name, bodies := range oddStreams() {
		synctest.Test(t, func(t *testing.T) {
			if answered := callBare(t, connectBare(t, bareTransport(streams(bodies...)))); answered {
				t.Errorf("the SDK copes with %s", name)
			}
		})
	}
}

func TestSDKWaitsForTheListeningStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const firstEvent = time.Hour
		transport := bareTransport(fakeServer(func(req *http.Request) (int, string, io.Reader) {
			if req.Method == http.MethodGet {
				time.Sleep(firstEvent)
			}
			return http.StatusOK, "application/json", strings.NewReader(`{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-11-25"}}`)
		}))
		began := time.Now()
		client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
		session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		if took := time.Since(began); took < firstEvent {
			t.Errorf("the SDK connected after %v", took)
		}
	})
}
