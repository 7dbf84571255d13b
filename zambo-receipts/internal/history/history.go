// Package history reads Hermes's state.db. That is a private format, so every answer is optional: where the file,
// a table or a column is missing, the answer is empty.
package history

import (
	"database/sql"
	"net/url"
	"path/filepath"

	"github.com/go-json-experiment/json"
	_ "github.com/mattn/go-sqlite3"

	"hermes-tools/zambo-receipts/internal/rawjson"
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
	var list []byte
	if h.db.QueryRow("SELECT json_group_array(id) FROM ("+query+")", args...).Scan(&list) == nil {
		_ = json.Unmarshal(list, &ids, rawjson.Lenient)
	}
	return ids
}
