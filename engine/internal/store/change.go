package store

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Event is an entry in a journal.
type Event struct {
	// Cursor is the place just after the event.
	Cursor     int64
	Type, Call string
	// Text is streamed text, of which each byte takes one place. Any other event has Data, and takes one in all.
	Text string
	Data []byte
}

// Size is roughly the memory that e holds.
func (e Event) Size() int { return len(e.Text) + len(e.Data) }

// Message is a link in a history. Prev is the N of the one before it, or 0.
type Message struct {
	N, Prev int64
	Data    []byte
}

// Checkpoint is what it takes to undo the session's Nth turn. It replaces an earlier one of that number.
type Checkpoint struct {
	N    int
	Data []byte
}

// Change is a set of writes to one session, stored whole or not at all.
type Change struct {
	Events      []Event
	Messages    []Message
	Checkpoints []Checkpoint
	// State replaces the session's, unless it is nil.
	State []byte
	// Touch moves the session to the top of the list.
	Touch bool
	// Sync waits until the disk has this change and all before it.
	Sync bool
}

// Commit stores a change. It can be repeated, since a commit that reports a failure may have landed.
func (s *Store) Commit(key int64, c Change) error {
	return s.use(func() (err error) {
		if c.Sync {
			// A pragma takes effect as it is compiled, so it cannot be a kept statement.
			if err := s.script("PRAGMA synchronous = FULL"); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, s.script("PRAGMA synchronous = NORMAL")) }()
		}
		return s.transact(func() error { return s.apply(key, c) })
	})
}

func (s *Store) apply(key int64, c Change) error {
	for _, e := range c.Events {
		if err := s.exec(`REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?)`, key, e.Cursor, e.Type, e.Call, e.Text, e.Data); err != nil {
			return err
		}
	}
	for _, m := range c.Messages {
		if err := s.exec(`REPLACE INTO messages VALUES (?, ?, ?, ?)`, key, m.N, m.Prev, m.Data); err != nil {
			return err
		}
	}
	for _, p := range c.Checkpoints {
		if err := s.exec(`REPLACE INTO checkpoints VALUES (?, ?, ?)`, key, p.N, p.Data); err != nil {
			return err
		}
	}
	if c.State != nil {
		if err := s.exec(`UPDATE sessions SET state = ? WHERE key = ?`, c.State, key); err != nil {
			return err
		}
	}
	if c.Touch {
		return s.exec(`UPDATE sessions SET updated = ? WHERE key = ?`, time.Now().UnixMicro(), key)
	}
	return nil
}

// A page is small, so that a replay streams and never keeps other sessions from the connection for long.
const (
	pageEvents = 256
	pageBytes  = 256 << 10
)

// Events returns the next page of the events that end after one cursor and not after another.
func (s *Store) Events(key, after, upTo int64) (page []Event, err error) {
	size := 0
	err = s.use(func() error {
		return s.each(func(rows *sql.Rows) error {
			var e Event
			if err := rows.Scan(&e.Cursor, &e.Type, &e.Call, &e.Text, &e.Data); err != nil {
				return err
			}
			page, size = append(page, e), size+e.Size()
			if len(page) == pageEvents || size >= pageBytes {
				return errEnough
			}
			return nil
		}, `SELECT cursor, type, call, text, data FROM events WHERE session = ? AND cursor > ? AND cursor <= ? ORDER BY cursor`,
			key, after, upTo)
	})
	return page, err
}

// Chain returns the messages that lead up to head, the oldest first, and reads no others.
func (s *Store) Chain(key, head int64) (chain []Message, err error) {
	err = s.use(func() error {
		return s.each(func(rows *sql.Rows) error {
			var m Message
			err := rows.Scan(&m.N, &m.Prev, &m.Data)
			chain = append(chain, m)
			return err
		}, `WITH RECURSIVE chain (n, prev, data) AS (SELECT n, prev, data FROM messages WHERE session = ?1 AND n = ?2
			UNION ALL SELECT m.n, m.prev, m.data FROM chain c JOIN messages m ON m.session = ?1 AND m.n = c.prev AND m.n < c.n)
			SELECT n, prev, data FROM chain`, key, head)
	})
	slices.Reverse(chain)
	if err == nil && head != 0 && (len(chain) == 0 || chain[0].Prev != 0) {
		err = fmt.Errorf("the session store %s is damaged: part of this session's history is missing. "+
			"Restore the file from a backup, or start a new session", s.path())
	}
	return chain, err
}

// Checkpoint returns a session's nth checkpoint.
func (s *Store) Checkpoint(key int64, n int) (data []byte, err error) {
	err = s.use(func() error {
		return s.value(&data, `SELECT data FROM checkpoints WHERE session = ? AND n = ?`, key, n)
	})
	return data, err
}
