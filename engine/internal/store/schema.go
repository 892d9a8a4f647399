package store

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// applicationID marks the file as ours: "bulk" in ASCII.
const applicationID = 0x62756c6b

// migrations lists the steps from an empty file to the current format, whose version is their number. A released step
// is never edited: a change of format, to the JSON in a column too, is a new step.
func migrations() []string {
	return []string{`
CREATE TABLE sessions (
	key      INTEGER PRIMARY KEY AUTOINCREMENT,
	id       TEXT NOT NULL UNIQUE,
	parent   TEXT NOT NULL,
	cwd      TEXT NOT NULL,
	dirs     TEXT NOT NULL,
	title    TEXT NOT NULL,
	archived INTEGER NOT NULL,
	created  INTEGER NOT NULL,
	updated  INTEGER NOT NULL,
	state    BLOB NOT NULL
);
CREATE INDEX sessions_by_time ON sessions (parent, updated);
CREATE INDEX sessions_by_folder ON sessions (parent, cwd, updated);
CREATE TABLE events (
	session INTEGER NOT NULL,
	cursor  INTEGER NOT NULL,
	type    TEXT NOT NULL,
	call    TEXT NOT NULL,
	text    TEXT NOT NULL,
	data    BLOB,
	PRIMARY KEY (session, cursor)
);
CREATE TABLE messages (
	session INTEGER NOT NULL,
	n       INTEGER NOT NULL,
	prev    INTEGER NOT NULL,
	data    BLOB NOT NULL,
	PRIMARY KEY (session, n)
);
CREATE TABLE checkpoints (
	session INTEGER NOT NULL,
	n       INTEGER NOT NULL,
	data    BLOB NOT NULL,
	PRIMARY KEY (session, n)
);`}
}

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
	if s.db, err = sql.Open("sqlite", fileURI(s.path())); err != nil {
		return err
	}
	if s.conn, err = s.db.Conn(context.Background()); err != nil {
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

func (s *Store) script(statements string) error {
	_, err := s.conn.ExecContext(context.Background(), statements)
	return err
}

// migrate brings the file up to date, in one transaction. It writes nothing to a file that it does not understand.
func (s *Store) migrate(steps []string) error {
	var version, id, tables int
	for query, dest := range map[string]*int{
		"PRAGMA user_version": &version, "PRAGMA application_id": &id, "SELECT count(*) FROM sqlite_schema": &tables,
	} {
		if err := s.value(dest, query); err != nil {
			return err
		}
	}
	switch {
	case version > len(steps):
		return fmt.Errorf("the session store %s has format %d, from a newer bulkhead, and this one knows formats up to %d: "+
			"update bulkhead, or set BULKHEAD_DATA to another folder", s.path(), version, len(steps))
	case version < 0 || tables > 0 && id != applicationID:
		return fmt.Errorf("%s is not a bulkhead session store: move it aside, or set BULKHEAD_DATA to another folder", s.path())
	}
	if err := s.script("PRAGMA journal_mode = WAL"); err != nil || version == len(steps) {
		return err
	}
	return s.transact(func() error {
		for _, step := range steps[version:] {
			if err := s.script(step); err != nil {
				return err
			}
		}
		return s.script(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(steps)))
	})
}
