package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"time"
)

// Session is a session's row.
type Session struct {
	// Key stands for the session in other tables. It is never used twice.
	Key              int64
	ID, Parent       string
	Cwd              string
	Dirs             []string
	Title            string
	Archived         bool
	Created, Updated time.Time
	// State and End, the cursor of its last event, are left out of a List.
	State []byte
	End   int64
}

const columns = "key, id, parent, cwd, dirs, title, archived, created, updated"

func scanSession(rows *sql.Rows, row *Session, more ...any) error {
	var dirs []byte
	var created, updated int64
	dest := []any{&row.Key, &row.ID, &row.Parent, &row.Cwd, &dirs, &row.Title, &row.Archived, &created, &updated}
	if err := rows.Scan(append(dest, more...)...); err != nil {
		return err
	}
	row.Created, row.Updated = time.UnixMicro(created).UTC(), time.UnixMicro(updated).UTC()
	return json.Unmarshal(dirs, &row.Dirs)
}

func encodeDirs(dirs []string) string {
	data, _ := json.Marshal(dirs) // strings always encode
	return string(data)
}

// Create stores a new session, and returns it with its key and times.
func (s *Store) Create(row Session) (Session, error) {
	err := s.write(func() error { return s.insert(&row) })
	return row, err
}

func (s *Store) insert(row *Session) error {
	now := time.Now().UTC().Truncate(time.Microsecond)
	row.Created, row.Updated = now, now
	return s.value(&row.Key, `INSERT INTO sessions (id, parent, cwd, dirs, title, archived, created, updated, state)
		VALUES (?1, ?2, ?3, ?4, ?5, 0, ?6, ?6, ?7) RETURNING key`,
		row.ID, row.Parent, row.Cwd, encodeDirs(row.Dirs), row.Title, now.UnixMicro(), row.State)
}

// Fork copies a session as it stands at one moment, without its checkpoints. change makes the copy's row of the
// original's.
func (s *Store) Fork(id string, change func(*Session) error) (row Session, err error) {
	err = s.write(func() error {
		row, err = s.get(id)
		if err != nil {
			return err
		}
		from := row.Key
		row.Archived = false
		if err := change(&row); err != nil {
			return err
		}
		if err := s.insert(&row); err != nil {
			return err
		}
		if err := s.exec(`INSERT INTO events SELECT ?, cursor, type, call, text, data FROM events WHERE session = ?`,
			row.Key, from); err != nil {
			return err
		}
		return s.exec(`INSERT INTO messages SELECT ?, n, prev, data FROM messages WHERE session = ?`, row.Key, from)
	})
	return row, err
}

// Get reads a session's row.
func (s *Store) Get(id string) (row Session, err error) {
	err = s.use(func() error {
		row, err = s.get(id)
		return err
	})
	return row, err
}

func (s *Store) get(id string) (row Session, err error) {
	err = s.each(func(rows *sql.Rows) error { return scanSession(rows, &row, &row.State, &row.End) },
		`SELECT `+columns+`, state, (SELECT coalesce(max(cursor), 0) FROM events WHERE session = key)
		FROM sessions WHERE id = ?`, id)
	if err == nil && row.Key == 0 {
		err = ErrNotFound
	}
	return row, err
}

// Filter chooses a page of the sessions that have no parent.
type Filter struct {
	Cwd      string
	Archived *bool
	// UnusedSince leaves out the sessions made before then that have had no turn and no title.
	UnusedSince time.Time
	// After is the position that the previous page returned.
	After string
	Limit int
}

// ErrPosition means that Filter.After did not come from List.
var ErrPosition = errors.New("not a position in the list")

// List returns a page, the most recently used first, and the position of the next if there is one.
func (s *Store) List(f Filter) (page []Session, next string, err error) {
	updated, key := int64(math.MaxInt64), int64(0)
	if f.After != "" {
		if _, err := fmt.Sscanf(f.After, "%x.%x", &updated, &key); err != nil || position(updated, key) != f.After {
			return nil, "", ErrPosition
		}
	}
	// The condition on the folder is left out of the SQL when there is none, so that each form of the query uses its own
	// index.
	folder := "?1 = ''"
	if f.Cwd != "" {
		folder = "cwd = ?1"
		if runtime.GOOS == "windows" {
			folder += " COLLATE NOCASE" // some editors write c:, and a terminal C:
		}
	}
	err = s.use(func() error {
		return s.each(func(rows *sql.Rows) error {
			page = append(page, Session{})
			return scanSession(rows, &page[len(page)-1])
		}, `SELECT `+columns+` FROM sessions WHERE parent = '' AND `+folder+` AND (?2 IS NULL OR archived = ?2)
			AND (updated > created OR title != '' OR created >= ?6) AND (updated, key) < (?3, ?4) ORDER BY updated DESC, key DESC LIMIT ?5`,
			f.Cwd, f.Archived, updated, key, f.Limit+1, f.UnusedSince.UnixMicro())
	})
	if len(page) > f.Limit {
		page = page[:f.Limit]
		last := page[f.Limit-1]
		next = position(last.Updated.UnixMicro(), last.Key)
	}
	return page, next, err
}

func position(updated, key int64) string { return fmt.Sprintf("%x.%x", updated, key) }

func (s *Store) update(query string, args ...any) error {
	return s.use(func() error {
		n, err := s.count(query, args...)
		if err == nil && n == 0 {
			return ErrNotFound
		}
		return err
	})
}

// SetTitle names a session. If replacing is not nil, it gives ErrNotFound unless that is the present title.
func (s *Store) SetTitle(id, title string, replacing *string) error {
	return s.update(`UPDATE sessions SET title = ?2 WHERE id = ?1 AND (?3 IS NULL OR title = ?3)`, id, title, replacing)
}

// SetArchived marks a session as archived or not.
func (s *Store) SetArchived(id string, archived bool) error {
	return s.update(`UPDATE sessions SET archived = ? WHERE id = ?`, archived, id)
}

// SetFolders stores where a session works.
func (s *Store) SetFolders(id, cwd string, dirs []string) error {
	return s.update(`UPDATE sessions SET cwd = ?, dirs = ? WHERE id = ?`, cwd, encodeDirs(dirs), id)
}

// Delete removes a session and all that descend from it, with their folders.
func (s *Store) Delete(id string) error {
	family := map[int64]string{}
	err := s.write(func() error {
		err := s.each(func(rows *sql.Rows) error {
			var key int64
			var id string
			err := rows.Scan(&key, &id)
			family[key] = id
			return err
		}, `WITH RECURSIVE family (key, id) AS (SELECT key, id FROM sessions WHERE id = ?
			UNION SELECT s.key, s.id FROM sessions s JOIN family f ON s.parent = f.id) SELECT key, id FROM family`, id)
		for key := range family {
			for _, from := range []string{"events WHERE session", "messages WHERE session", "checkpoints WHERE session", "sessions WHERE key"} {
				if err == nil {
					err = s.exec("DELETE FROM "+from+" = ?", key)
				}
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, id := range family {
		err = errors.Join(err, os.RemoveAll(s.Folder(id)))
	}
	_ = s.shrink() // the session is gone either way, and the next deletion tries again
	return s.explain(err)
}
