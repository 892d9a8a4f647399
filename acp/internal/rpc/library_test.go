package rpc

import (
	"encoding/json"
	"io"
	"net"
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
