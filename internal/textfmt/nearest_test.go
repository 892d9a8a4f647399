package textfmt_test

import (
	"strings"
	"testing"

	"bulkhead/internal/textfmt"
)

func TestNearest(t *testing.T) {
	names := []string{"read", "bash", "old_string", "hub_list_issues", "hub_get_issue", "db_a", "db_b", "db_c", "db_d"}
	for name, want := range map[string]string{
		"raed": "read", "OldStrng": "old_string", "read_many_files": "read", "list_issue": "hub_list_issues hub_get_issue",
		"issues_list": "hub_list_issues", "db_x": "db_a db_b db_c", "deploy": "", "": "",
	} {
		if got := strings.Join(textfmt.Nearest(name, names), " "); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
