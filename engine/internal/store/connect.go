package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// A commit survives the death of the process at once, and a power cut from the next Change.Sync on.
const pragmas = `PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -512;
PRAGMA journal_size_limit = 8388608`

func (s *Store) connect() error {
	if err := os.MkdirAll(filepath.Join(s.dir, "locks"), 0o700); err != nil {
		return err
	}
	// Switching to WAL does not wait for other processes, so openers take turns.
	turn := flock.New(filepath.Join(s.dir, "locks", "open"))
	if err := turn.Lock(); err != nil {
		return err
	}
	defer turn.Close()
	// SQLite would make the file readable by all. One that exists is not opened here: closing a second descriptor would
	// drop the locks that another Store in this process holds on it.
	if file, err := os.OpenFile(s.path(), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close() // nothing was written
	} else if !os.IsExist(err) {
		return err
	}
	var err error
	s.db, err = sql.Open("sqlite", fileURI(s.path()))
	if err != nil {
		return err
	}
	s.conn, err = s.db.Conn(context.Background())
	if err != nil {
		return err
	}
	if err := s.conn.Raw(s.refuseReadOnly); err != nil {
		return err
	}
	s.stmts = map[string]*sql.Stmt{}
	if err := s.script("PRAGMA busy_timeout = 30000;" + pragmas); err != nil {
		return err
	}
	return s.migrate(migrations())
}

func (s *Store) disconnect() error {
	var errs []error
	for _, stmt := range s.stmts {
		errs = append(errs, stmt.Close())
	}
	if s.conn != nil {
		errs = append(errs, s.conn.Close())
	}
	if s.db != nil {
		errs = append(errs, s.db.Close())
	}
	s.db, s.conn, s.stmts = nil, nil, nil
	return errors.Join(errs...)
}

// refuseReadOnly comes before the first statement. SQLite opens a read-only file without complaint, and then gives its
// modes to the two files that it keeps beside it, so that making the store writable again would not be enough.
func (s *Store) refuseReadOnly(driverConn any) error {
	if conn, ok := driverConn.(interface{ IsReadOnly(string) (bool, error) }); ok {
		if readOnly, _ := conn.IsReadOnly("main"); readOnly { // it fails only for a name that is not a database's
			return &os.PathError{Op: "write", Path: s.path(), Err: os.ErrPermission}
		}
	}
	return nil
}

// fileURI keeps the driver from reading a ? in a folder's name as the start of its options.
func fileURI(path string) string {
	path = strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23").Replace(filepath.ToSlash(path))
	if strings.HasPrefix(path, "//") {
		return "file://" + path // SQLite refuses a URI with a host, which the server of a Windows share would be
	}
	return "file:" + path
}
