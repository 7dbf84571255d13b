// Package history reads Hermes's state.db. That is a private format, so every answer is optional: where the file,
// a table or a column is missing, the answer is empty.
package history

import (
	"database/sql"
	"net/url"
	"path/filepath"

	_ "github.com/mattn/go-sqlite3"
)

// History is a profile's state.db.
type History struct{ db *sql.DB }

// Open prepares to read the state.db of a Hermes home. It never writes to it.
func Open(home string) *History {
	path := (&url.URL{Path: filepath.ToSlash(filepath.Join(home, "state.db"))}).EscapedPath()
	db, _ := sql.Open("sqlite3", "file:"+path+"?mode=ro&_busy_timeout=1000&_stmt_cache_size=4") // It connects later.
	return &History{db}
}

// Close closes the file.
func (h *History) Close() { h.db.Close() }

// Describe returns a session's title and the folder in which it ran.
func (h *History) Describe(session string) (title, folder string) {
	const query = "SELECT coalesce(title, ''), coalesce(cwd, '') FROM sessions WHERE id = ?"
	_ = h.db.QueryRow(query, session).Scan(&title, &folder)
	return title, folder
}

// Search returns the sessions whose title or folder matches a GLOB pattern.
func (h *History) Search(pattern string) []string {
	return h.sessions("SELECT id FROM sessions WHERE title GLOB ?1 OR cwd GLOB ?1", pattern)
}

// OfChat returns the latest sessions of a gateway's chat, newest first.
func (h *History) OfChat(key string) []string {
	return h.sessions("SELECT id FROM sessions WHERE session_key = ? ORDER BY started_at DESC LIMIT 20", key)
}

func (h *History) sessions(query string, args ...any) (ids []string) {
	rows, err := h.db.Query(query, args...)
	if err != nil {
		return nil
	}
	defer rows.Close()
	for rows.Next() {
		var id string
		if rows.Scan(&id) == nil {
			ids = append(ids, id)
		}
	}
	if rows.Err() != nil {
		return nil
	}
	return ids
}
