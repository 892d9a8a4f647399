package rpc

import (
	"encoding/json"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/zap"
)

// The tests in this file show the reasons for what the package does without the library. If one fails after an upgrade,
// that code can go.

func TestLibraryHangsUpOnABadLine(t *testing.T) {
	for _, line := range []string{"prose", `{"foo":"bar"}`, `{"id":{},"method":"m"}`, `{"id":1,"error":{"code":"x"}}`} {
		synctest.Test(t, func(t *testing.T) {
			ours, theirs := net.Pipe()
			conn := jsonrpc2.NewConn(t.Context(), jsonrpc2.NewPlainObjectStream(ours), nil, jsonrpc2.SetLogger(zap.NewStdLog(zap.NewNop())))
			_, _ = io.WriteString(theirs, line+"\n")
			synctest.Wait()
			select {
			case <-conn.DisconnectNotify():
			default:
				t.Errorf("the library goes on after %s", line)
			}
		})
	}
}

func TestLibraryCannotWriteEveryID(t *testing.T) {
	for _, id := range []string{"-5", "null"} {
		var request jsonrpc2.Request
		if err := json.Unmarshal([]byte(`{"method":"m","id":`+id+`}`), &request); err != nil {
			t.Fatal(err)
		}
		response, err := json.Marshal(jsonrpc2.Response{ID: request.ID, Error: &Error{}})
		if err != nil || strings.Contains(string(response), `"id":`+id) {
			t.Errorf("the library wrote %s (%v)", response, err)
		}
	}
}

// allocated returns how many bytes f allocates.
func allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestLibraryMultipliesALargeRequest(t *testing.T) {
	line := `{"jsonrpc":"2.0","id":1,"method":"m","params":[` + strings.Repeat("0,", largeRequest) + `0]}`
	routed := 0
	conn := NewConn(t.Context(), testOptions(func(*Request) Route {
		routed++
		return Route{}
	}))
	var ourErr, theirErr error
	ours := allocated(func() { ourErr = conn.Serve(strings.NewReader(line), io.Discard) })
	theirs := allocated(func() { theirErr = json.Unmarshal([]byte(line), new(jsonrpc2.Request)) })
	if ourErr != nil || theirErr != nil || routed != 1 {
		t.Fatal(ourErr, theirErr, routed)
	}
	if ours > 5*len(line) || theirs < 30*len(line) {
		t.Errorf("we allocate %d times the line, and the library %d times", ours/len(line), theirs/len(line))
	}
}
