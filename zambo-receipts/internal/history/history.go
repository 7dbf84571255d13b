// Package history reads Hermes's state.db, and never writes to it. That file is a private format, so every answer is
// optional: where the file, a table or a column is missing, the answer is empty.
package history

import (
	"cmp"
	"database/sql"
	"maps"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	_ "github.com/mattn/go-sqlite3"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// History is the state.db of the Hermes home that it names.
type History struct{ Home string }

// query calls visit with the columns of each row, which are valid only during the call. It keeps no connection, because
// `hermes import` may replace the file at any time.
func (h History) query(visit func(columns []sql.RawBytes), query string, args ...any) error {
	path := (&url.URL{Path: filepath.ToSlash(filepath.Join(h.Home, "state.db"))}).EscapedPath()
	db, err := sql.Open("sqlite3", "file:"+path+"?mode=ro&_busy_timeout=1000")
	if err != nil {
		return err
	}
	defer db.Close()
	rows, err := db.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	columns, pointers := make([]sql.RawBytes, len(names)), make([]any, len(names))
	for i := range columns {
		pointers[i] = &columns[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(pointers...); err == nil {
			visit(columns)
		}
	}
	return cmp.Or(err, rows.Err())
}

// ids returns the first column of a query's rows.
func (h History) ids(query string, args ...any) (ids []string) {
	_ = h.query(func(columns []sql.RawBytes) { ids = append(ids, string(columns[0])) }, query, args...)
	return ids
}

// jsonArray turns a list into one argument of a query, which reads it with json_each.
func jsonArray(list []string) string {
	data, _ := json.Marshal(list, rawjson.Lenient) // Strings always encode.
	return string(data)
}

// Description is what tells a person which session is which.
type Description struct {
	Title  string `json:"title"`
	Folder string `json:"folder"` // Folder is the working directory in which the session ran.
}

// Describe takes the ids of each session by its name, and returns the descriptions by the same names. It uses the first
// title that it finds among a session's ids, since Hermes moves the title when compaction changes the id.
func (h History) Describe(sessions map[string][]string) map[string]Description {
	byID, byName := map[string]Description{}, map[string]Description{}
	allIDs := slices.Concat(slices.Collect(maps.Values(sessions))...)
	_ = h.query(func(columns []sql.RawBytes) {
		byID[string(columns[0])] = Description{string(columns[1]), string(columns[2])}
	}, "SELECT id, title, cwd FROM sessions WHERE id IN (SELECT value FROM json_each(?))", jsonArray(allIDs))
	for name, ids := range sessions {
		description := byID[name]
		for _, id := range ids {
			description.Title = cmp.Or(description.Title, byID[id].Title)
		}
		byName[name] = description
	}
	return byName
}

// Search returns the sessions whose title or folder matches a GLOB pattern.
func (h History) Search(pattern string) []string {
	return h.ids("SELECT id FROM sessions WHERE title GLOB ?1 OR cwd GLOB ?1", pattern)
}

// SessionsOfChat returns the latest sessions of a gateway's chat, newest first.
func (h History) SessionsOfChat(key string) []string {
	return h.ids("SELECT id FROM sessions WHERE session_key = ? ORDER BY started_at DESC LIMIT 20", key)
}

// EarlierIDs returns the ids that a session had before compaction gave it this one, the most recent first.
// A session that /branch or /new began also has a parent, but is a session of its own.
func (h History) EarlierIDs(session string) []string {
	return h.ids(`WITH RECURSIVE chain (id) AS (
			SELECT ?1 UNION SELECT parent.id FROM chain
			JOIN sessions child ON child.id = chain.id
			JOIN sessions parent ON parent.id = child.parent_session_id AND parent.end_reason = 'compression'
			WHERE NOT EXISTS (SELECT 1 FROM json_each(child.model_config)
				WHERE key IN ('_branched_from', '_reset_from') AND value = parent.id))
		SELECT id FROM chain WHERE id != ?1`, session)
}
