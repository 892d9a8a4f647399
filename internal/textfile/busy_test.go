package textfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestABusyFileIsWaitedForButNotForever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := while(os.IsPermission, func() error { return fs.ErrPermission })
		if waited := time.Since(began); !os.IsPermission(err) || waited < busyWait || waited > 2*busyWait {
			t.Errorf("gave %v after %s", err, waited)
		}
	})
}

func TestReplaceOutlastsAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	synctest.Test(t, func(t *testing.T) {
		reader, err := os.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		defer time.AfterFunc(busyWait/2, func() { _ = reader.Close() }).Stop()
		if err := Replace(path, []byte("new")); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(path, 10); got != "new" {
			t.Errorf("read %q, %v", got, err)
		}
	})
}
