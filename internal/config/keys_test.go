package config

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"bulkhead/internal/textfile"
)

const keysFile = "home/.local/share/bulkhead/credentials.json"

func TestKeysLoseNoConcurrentWrite(t *testing.T) {
	w := newWorld(t)
	var wg sync.WaitGroup
	for _, provider := range []string{"a", "b", "c", "d", "e"} {
		wg.Go(func() { equal(t, NewKeys(w.paths).Set(provider, " key-"+provider+"\n"), nil) })
	}
	wg.Wait()
	keys := NewKeys(w.paths)
	equal(t, keys.Delete("c"), nil)
	list, err := keys.List()
	equal(t, err, nil)
	equal(t, list, []string{"a", "b", "d", "e"})
	equal(t, []string{keys.Get("a"), keys.Get("c")}, []string{"key-a", ""})
	if info, _ := os.Stat(w.path(keysFile)); runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
	contains(t, fmt.Sprint(keys.Set("a", "two\nlines")), "line break")
}

func TestDamagedKeysAreNotOverwritten(t *testing.T) {
	const damaged = `{"a": "hush`
	w := newWorld(t).write(keysFile, damaged)
	equal(t, fmt.Sprint(NewKeys(w.paths).Set("b", "key")), w.path(keysFile)+" is damaged: mend it or delete it")
	data, _ := os.ReadFile(w.path(keysFile))
	equal(t, string(data), damaged)
}

func TestTableLimits(t *testing.T) {
	w := newWorld(t).write(keysFile, strings.Repeat(" ", maxTableSize+1))
	contains(t, fmt.Sprint(NewKeys(w.paths).Set("a", "key")), "too large")

	held := flock.New(w.path(keysFile) + ".lock")
	equal(t, held.Lock(), nil)
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		contains(t, fmt.Sprint(NewKeys(w.paths).Set("a", "key")), "cannot lock")
		equal(t, time.Since(start), textfile.LockTimeout)
	})
	equal(t, held.Close(), nil)
}
