//go:build unix

package mcpsession

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"bulkhead/internal/proc/proctest"
)

// runBrowsingServerIfAsked serves until its first call, for which it starts a
// detached browser. A while after answering, it crashes.
func runBrowsingServerIfAsked() {
	if len(os.Args) < 2 || os.Args[1] != "browse" {
		return
	}
	serveStdio(func(m message) bool {
		if m.Method != "tools/call" {
			return false
		}
		browser := exec.Command("sleep", "60")
		browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if browser.Start() == nil {
			fmt.Println(resultOf(m, textResult(fmt.Sprint(browser.Process.Pid))))
			time.Sleep(3 * time.Second)
		}
		os.Exit(1)
		return true
	})
}

func TestDetachedBrowserOfACrashedServerIsEnded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := w.scope(nil, with(badServer(), func(d *Definition) { d.Command[1] = "browse" }))
	server, browser := info(s).PID, 0
	_, err := fmt.Sscan(w.call(s, "x", "", Caller{}), &browser)
	w.must(err)
	if w.awaitInfo(s, func(i ServerInfo) bool { return i.Status == Connected && i.PID != server }); proctest.Alive(browser) {
		_ = syscall.Kill(browser, syscall.SIGKILL)
		t.Error("the browser is still running")
	}
}
