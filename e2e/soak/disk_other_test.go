//go:build !linux

package soak

import (
	"os"
	"testing"

	"bulkhead/fixtures/world"
)

func obeyModes(t *testing.T) {
	t.Helper()
	if os.Geteuid() == 0 {
		t.Skip("root ignores file modes")
	}
}

func smallDisk(t *testing.T, _ *world.World) disk {
	t.Skip("needs Linux's mount namespaces")
	return nil
}

func sizeLimit(t *testing.T, _ *world.World) disk {
	t.Skip("needs Linux's prlimit")
	return nil
}
