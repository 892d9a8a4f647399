//go:build !linux

package sandbox

import (
	"runtime"

	"bulkhead/internal/proc"
)

// candidates lists the tiers to try.
func candidates() []Tier {
	if runtime.GOOS == "darwin" {
		return []Tier{{Kind: Seatbelt}}
	}
	return nil
}

// scopesSignals reports whether a program can signal only those of its own sandbox.
func (Tier) scopesSignals() bool { return true }

// Open starts a sandbox. The caller must close it.
func Open(*proc.Keeper, Tier, Options) (Sandbox, error) { return seatbelt{}, nil }
