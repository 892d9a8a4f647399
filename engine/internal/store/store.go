// Package store keeps sessions in one SQLite file that any number of processes share.
//
// A session is a row, its events in order, and the messages of its model history. Each message names the one before it,
// so compaction starts a new chain and undo points back into an old one, and neither rewrites anything. What events,
// messages and state hold is the engine's business: here they are bytes.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrNotFound means that no such session is stored.
var ErrNotFound = errors.New("no such session")

var errClosed = errors.New("the session store is closed")

// Store is the database in a data folder. It opens at first use, and tries again after a failure, so that fixing the
// folder needs no restart.
type Store struct {
	dir string

	mu     sync.Mutex // guards all below, and makes a transaction the connection's only user
	db     *sql.DB
	conn   *sql.Conn
	stmts  map[string]*sql.Stmt
	closed bool
}

// New returns the store in dir, without touching the disk.
func New(dir string) *Store { return &Store{dir: dir} }

func (s *Store) path() string { return filepath.Join(s.dir, "sessions.db") }

// Folder is where a session keeps what does not belong in the database. Delete removes it.
func (s *Store) Folder(id string) string { return filepath.Join(s.dir, "sessions", id) }

// Close closes the database for good.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.disconnect()
}

// use runs f with the connection to itself.
func (s *Store) use(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	if s.conn == nil {
		if err := s.connect(); err != nil {
			_ = s.disconnect() // the first error is the cause
			return s.explain(err)
		}
	}
	err := f()
	if sqlErr, ok := errors.AsType[*sqlite.Error](err); ok && sqlErr.Code()&0xff == sqlite3.SQLITE_READONLY {
		_ = s.disconnect() // a connection never looks at the files' modes again
	}
	return s.explain(err)
}

// write runs f in a transaction.
func (s *Store) write(f func() error) error {
	return s.use(func() error { return s.transact(f) })
}

func (s *Store) transact(f func() error) error {
	// IMMEDIATE waits its turn for the write lock. A deferred transaction would fail at once on meeting another writer.
	if err := s.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := f()
	if err == nil {
		err = s.exec("COMMIT")
	}
	if err != nil {
		_ = s.exec("ROLLBACK") // SQLite has rolled back by itself after some errors
	}
	return err
}

// explain puts a failure of the disk or the file into words that say what to do.
func (s *Store) explain(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("cannot use the data folder %s (%w): make it writable, or set BULKHEAD_DATA to another folder",
			s.dir, pathErr)
	}
	sqlErr, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	var advice string
	switch sqlErr.Code() & 0xff {
	case sqlite3.SQLITE_FULL:
		advice = "the disk is full: free some space and try again"
	case sqlite3.SQLITE_IOERR:
		advice = "the disk is full or failing: free some space and try again"
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		advice = "the file is damaged, and was left as it is: restore it from a backup, or move it aside to start afresh"
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		advice = "it cannot be written: make it and its folder writable, or set BULKHEAD_DATA to another folder"
	case sqlite3.SQLITE_BUSY:
		advice = "another program keeps it busy: close that program and try again"
	default:
		return fmt.Errorf("the session store %s failed: %w", s.path(), err)
	}
	return fmt.Errorf("cannot use the session store %s: %s (%w)", s.path(), advice, err)
}
