package sandbox

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"bulkhead/fixtures/attempt"
	"bulkhead/internal/proc"
	"bulkhead/internal/proc/internal/holder"
	"bulkhead/internal/proc/sandbox/layout"
)

func TestMain(m *testing.M) {
	attempt.RunIfAsked()
	goleak.VerifyTestMain(m)
}

func newKeeper(t *testing.T) *proc.Keeper {
	keeper := proc.NewKeeper()
	t.Cleanup(keeper.Close)
	return keeper
}

// Each of these versions of Landlock leaves something else to seccomp.
func TestOlderLandlockHolds(t *testing.T) {
	for _, abi := range []int{holder.ABINetwork, holder.ABIScope, holder.ABIUnix} {
		t.Run(strconv.Itoa(abi), func(t *testing.T) {
			if holder.LandlockABI() < abi {
				t.Skipf("this kernel has version %d of Landlock", holder.LandlockABI())
			}
			keeper, tier, dir := newKeeper(t), Tier{Kind: Landlock, landlock: abi}, t.TempDir()
			if err := try(keeper, tier, dir); err != nil {
				t.Fatal(err)
			}
			box, err := Open(keeper, tier, Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer box.Close()
			forbidden := [][]string{{"udp", "127.0.0.1:9"}, {"read", "/proc/" + strconv.Itoa(os.Getpid()) + "/environ"}}
			for _, way := range [][2]string{{"unix", filepath.Join(dir, "s")}, {"unix", "@" + dir}, {"tcp", "127.0.0.1:0"}} {
				listener, err := new(net.ListenConfig).Listen(t.Context(), way[0], way[1])
				if err != nil {
					t.Fatal(err)
				}
				defer listener.Close()
				forbidden = append(forbidden, []string{strings.Replace(way[0], "tcp", "mptcp", 1), listener.Addr().String()})
				forbidden[0][1] = listener.Addr().String()
			}
			if tier.scopesSignals() {
				forbidden = append(forbidden, []string{"signal", strconv.Itoa(os.Getpid())})
			}
			for _, words := range forbidden {
				process, err := keeper.Start(box.Confine(proc.Spec{Command: attempt.Command(words...), MergeStderr: true}, Limits{}))
				if err != nil {
					t.Fatal(err)
				}
				output, _ := io.ReadAll(process.Stdout)
				process.Kill()
				_ = process.Stdout.Close()
				if !strings.HasPrefix(string(output), attempt.Stopped) {
					t.Errorf("%q: %s", words, output)
				}
			}
		})
	}
}

// unconfined is a sandbox that has silently failed.
type unconfined struct{ seatbelt }

func (unconfined) Confine(spec proc.Spec, _ Limits) proc.Spec { return spec }

func TestATrialNoticesAWallThatIsNotThere(t *testing.T) {
	err := tryIn(newKeeper(t), unconfined{}, t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "forbidden write went through") {
		t.Errorf("got %v", err)
	}
}

func TestADeadHolderIsNoticed(t *testing.T) {
	keeper := newKeeper(t)
	tier, err := Probe(keeper, t.TempDir())
	if err != nil {
		t.Skip("there is no sandbox here:", err)
	}
	box, err := Open(keeper, tier, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	box.(*held).process.Kill()
	if _, err := keeper.Start(box.Confine(proc.Spec{Command: []string{"true"}}, Limits{Layout: layout.New()})); err == nil || !box.Ended() {
		t.Errorf("ended: %v; a start gave %v", box.Ended(), err)
	}
}
