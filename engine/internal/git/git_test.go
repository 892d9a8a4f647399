package git

import (
	"os"
	"strings"
	"testing"

	"bulkhead/internal/proc"
)

func TestAComplaintIsCutBetweenWords(t *testing.T) {
	keeper := proc.NewKeeper()
	defer keeper.Close()
	runner := Runner{Keeper: keeper, Env: []string{
		"PATH=" + os.Getenv("PATH"), "SystemRoot=" + os.Getenv("SystemRoot"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1",
	}}
	// git quotes an option that it does not know.
	option := "--before sk-" + strings.Repeat("x", maxStderr)
	err := runner.Run(t.Context(), t.TempDir(), "", Each('\n', func(string) error { return nil }), option)
	if err == nil || !strings.Contains(err.Error(), "--before") || strings.Contains(err.Error(), "sk-") {
		t.Errorf("got %v, want git's words without the one that was cut", err)
	}
}
