package sandbox

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"bulkhead/internal/proc"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/proc/sandbox/sockets"
)

// seatbeltBase lets a program start and look at the system. It leaves out the services that would start a program outside
// or open the keychain. trustd is what verifies certificates.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read user-preference-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.trustd.agent"))
(allow file-read*)
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
`

// seatbelt confines each program with macOS's sandbox-exec. Nothing holds its programs together.
type seatbelt struct{}

func (seatbelt) Confine(spec proc.Spec, limits Limits) proc.Spec {
	profile, parameters := seatbeltProfile(limits)
	spec.Command = slices.Concat([]string{"/usr/bin/sandbox-exec", "-p", profile}, parameters, []string{"--"}, spec.Command)
	return spec
}

// seatbeltProfile returns a profile, in which the last match wins as in a layout, and the options that define its
// parameters. Paths are passed as parameters, so that none can be read as a part of the profile.
func seatbeltProfile(limits Limits) (profile string, parameters []string) {
	var b strings.Builder
	b.WriteString(seatbeltBase)
	parameter := func(path string) string {
		name := fmt.Sprintf("P%d", len(parameters))
		parameters = append(parameters, "-D"+name+"="+path)
		return fmt.Sprintf("(param %q)", name)
	}
	for _, e := range limits.Layout {
		path := "(subpath " + parameter(e.Path) + ")"
		switch e.Access {
		case layout.Write:
			fmt.Fprintf(&b, "(allow file-read* file-write* %s)\n", path)
		case layout.Read:
			fmt.Fprintf(&b, "(allow file-read* %s)\n(deny file-write* %[1]s)\n", path)
		default: // a path below it may be opened, and reaching that takes the metadata of the folders on the way
			fmt.Fprintf(&b, "(deny file-read* file-write* %s)\n(allow file-read-metadata %[1]s)\n", path)
		}
	}
	for _, dir := range limits.Layout.Pinned() {
		fmt.Fprintf(&b, "(deny file-write-unlink (literal %s))\n", parameter(dir))
	}
	for _, port := range limits.Ports {
		fmt.Fprintf(&b, "(allow network-outbound (remote ip \"localhost:%d\"))\n", port)
	}
	return b.String(), parameters
}

func (seatbelt) Listen(address string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", address)
}

func (seatbelt) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (seatbelt) Listeners() []sockets.Listener { return nil }
func (seatbelt) Ended() bool                   { return false }
func (seatbelt) Close()                        {}
