package history

import (
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"hermes-tools/shared/hermes"
)

// Cursor says how far a state.db has been read. The zero value is before its start.
type Cursor struct {
	Stamp   string  // Stamp is what the function Stamp returned just before the reading.
	Seconds float64 // Seconds is the time up to which all calls have been seen.
	Totals  int64   // Totals is how many totals had begun by then.
}

// String returns the cursor in the form that ParseCursor reads.
func (c Cursor) String() string { return fmt.Sprintf("%s %.6f %d", c.Stamp, c.Seconds, c.Totals) }

// ParseCursor is the inverse of Cursor.String. It returns the zero value for "".
func ParseCursor(text string) (c Cursor) {
	_, _ = fmt.Sscan(text, &c.Stamp, &c.Seconds, &c.Totals)
	return c
}

// Stamp returns a word that changes whenever a profile's state.db does. It is empty if there is no such file.
func Stamp(home hermes.Home) (stamp string) {
	for _, path := range []string{Path(home), Path(home) + "-wal"} {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			stamp += fmt.Sprint(info.Size(), "@", info.ModTime().UnixNano(), ";")
			if time.Since(info.ModTime()).Abs() < time.Second {
				stamp += rand.Text() // The last write may not be committed yet, and the commit leaves no trace.
			}
		}
	}
	return stamp
}

// Changed returns the sessions that had a call after a cursor, newest first, and the cursor moved on to the time until.
// It returns all sessions if the past has changed too, as it does when a backup is restored.
func (db *DB) Changed(since Cursor, until float64) (ids []string, next Cursor, err error) {
	found, err := column[string](db, "SELECT name FROM pragma_table_info('session_model_usage') WHERE name = 'task'")
	if len(found) == 0 {
		return nil, since, err // Without an error, this release of Hermes keeps no such totals.
	}
	var begun int64
	next = Cursor{Stamp: since.Stamp, Seconds: until}
	err = db.sql.QueryRow(`SELECT count(*) - count(*) FILTER (WHERE first_seen > ?),
		count(*) - count(*) FILTER (WHERE first_seen > ?)
		FROM session_model_usage`, since.Seconds, until).Scan(&begun, &next.Totals)
	if err != nil {
		return nil, since, err
	}
	if begun != since.Totals {
		since.Seconds = 0
	}
	ids, err = column[string](db, `SELECT session_id FROM session_model_usage NOT INDEXED
		WHERE ?1 = 0 OR last_seen > ?1 GROUP BY +session_id ORDER BY max(last_seen) DESC`, since.Seconds)
	return ids, next, err
}
