//go:build unix

package wire

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"bulkhead/internal/proc"
	"bulkhead/internal/proc/proctest"
)

const browseArgument = "browse"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == browseArgument {
		browse()
		return
	}
	m.Run()
}

// browse is a server that starts a detached browser, sends its pid as a result, and waits.
func browse() {
	browser := exec.Command("sleep", "60")
	browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := browser.Start(); err != nil {
		panic(err)
	}
	fmt.Println(response(strconv.Itoa(browser.Process.Pid)))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestDetachedBrowserOfACrashedServerIsEnded(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	keeper := proc.NewKeeper()
	defer keeper.Close()
	sink := channelSink{messages: make(chan jsonrpc.Message, 1), broken: make(chan error, 1)}
	surveyed := make(chan struct{})
	s, err := startStdio(keeper, proc.Spec{Command: []string{self, browseArgument}, Env: os.Environ()}, time.Minute, sink, func(p *proc.Process) {
		p.Survey()
		close(surveyed)
	})
	if err != nil {
		t.Fatal(err)
	}
	browser, err := strconv.Atoi(string((<-sink.messages).(*jsonrpc.Response).Result))
	if err != nil {
		t.Fatal(err)
	}
	<-surveyed
	_ = syscall.Kill(s.PID(), syscall.SIGKILL)
	if err := <-sink.broken; !strings.Contains(err.Error(), "the process ended") {
		t.Error(err)
	}
	s.Close()
	if proctest.Alive(browser) {
		_ = syscall.Kill(browser, syscall.SIGKILL)
		t.Error("the browser is still running")
	}
}
