package provider

import (
	"slices"
	"testing"

	"bulkhead/internal/config"
)

func TestSettingsKnowEveryAPI(t *testing.T) {
	if !slices.Equal(config.APIs(), APIs()) {
		t.Errorf("settings take %q, and the adapters are %q: run go generate here", config.APIs(), APIs())
	}
}
