package saved

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"bulkhead/engine/internal/permission"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfile"
)

func commands(from, to int) (grants []permission.Grant) {
	for i := from; i < to; i++ {
		grants = append(grants, permission.Grant{Effect: rule.Allow, Action: "bash", Resource: fmt.Sprint("make ", i)})
	}
	return grants
}

func TestWritersLoseNothingOfEachOther(t *testing.T) {
	data := t.TempDir()
	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			if err := Open(data, "/project").Add(commands(i, i+2)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	for project, want := range map[string]int{"/project": 17, "/other": 0} {
		f := Open(data, project)
		f.Reload()
		first := f.Answers()
		f.Reload()
		if len(first.Grants) != want || f.Answers() != first {
			t.Errorf("%s has %+v, and then %+v", project, first, f.Answers())
		}
	}
}

func TestADamagedFileGrantsNothingAndStays(t *testing.T) {
	for _, text := range []string{
		`{"answers": [`, `[]`, `{} {}`, "\x00\xff", `{"answers": [{"effect": "allow"}]}`, strings.Repeat(" ", maxFileSize+1),
		`{"answers": [{"effect": "allow", "action": "bash", "prefix": true}]}`,
		`{"answers": [{"effect": "allow", "action": "bash", "resource": "make", "until": "2020"}]}`,
	} {
		f := Open(t.TempDir(), "/project")
		if err := textfile.WritePrivate(f.path, []byte(text)); err != nil {
			t.Fatal(err)
		}
		err := f.Add(commands(0, 1))
		left, _ := os.ReadFile(f.path)
		if got := f.Answers(); err == nil || string(left) != text || len(got.Grants) > 0 || !strings.Contains(got.Problem, f.path) {
			t.Errorf("%.80q: %v, %+v", text, err, got)
		}
	}
}

func TestSavedAnswersHaveALimit(t *testing.T) {
	f := Open(t.TempDir(), "/project")
	if err := f.Add(commands(0, maxAnswers)); err != nil {
		t.Fatal(err)
	}
	if err := f.Add(commands(-1, 0)); err == nil || len(f.Answers().Grants) != maxAnswers {
		t.Errorf("one more: %v, and %d are saved", err, len(f.Answers().Grants))
	}
}
