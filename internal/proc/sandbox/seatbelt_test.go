//go:build unix

package sandbox

import (
	"slices"
	"strings"
	"testing"

	"bulkhead/internal/proc"
	"bulkhead/internal/proc/sandbox/layout"
)

func TestTheSeatbeltProfileFollowsTheLayout(t *testing.T) {
	const odd = `/p/a") (allow default) ("`
	limits := Limits{Ports: []int{8080}, Layout: layout.New(
		layout.Entry{Path: "/p/.git/hooks", Access: layout.Read},
		layout.Entry{Path: odd, Access: layout.Hidden},
		layout.Entry{Path: "/p", Access: layout.Write},
	)}
	command := seatbelt{}.Confine(proc.Spec{Command: []string{"make", "all"}}, limits).Command
	if want := []string{"-DP0=/p", "-DP1=/p/.git/hooks", "-DP2=" + odd, "-DP3=/p/.git", "--", "make", "all"}; !slices.Equal(command[3:], want) {
		t.Errorf("got %q", command[3:])
	}
	const want = `(allow file-read* file-write* (subpath (param "P0")))
(allow file-read* (subpath (param "P1")))
(deny file-write* (subpath (param "P1")))
(deny file-read* file-write* (subpath (param "P2")))
(allow file-read-metadata (subpath (param "P2")))
(deny file-write-unlink (literal (param "P3")))
(allow network-outbound (remote ip "localhost:8080"))
`
	if got := strings.TrimPrefix(command[2], seatbeltBase); got != want {
		t.Errorf("got\n%s", got)
	}
}
