package ledger

import (
	"database/sql"
	"errors"
	"os"
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
)

// This file imports the calls of the original, the Python plugin that cost-sentinel replaces.
//
// That plugin writes each call to its profile's data.db and then to fleet.db, with nothing to tie the two rows
// together and no word of the profile. Its rows are those without an event_id. It may go on adding them after the
// migration, in a profile that has not moved over. Within a file, their ids are in the order of their times.

// stagingTable is what a migration renames the Python plugin's table to. Building our indexes on that table would
// lock the file for many seconds, so its rows move to a new one in batches.
const stagingTable = "original_calls"

// sameCall is true if a row m of the ledger and a row o of the Python plugin are of one call.
const sameCall = `m.ts = o.ts AND m.kind = o.kind AND m.session_id = o.session_id
	AND m.api_request_id = o.api_request_id AND m.model = o.model AND m.total_tokens = o.total_tokens`

// knownRows is the rows m of the ledger that have the call o and know its profile.
const knownRows = `SELECT 1 FROM main.api_calls m INDEXED BY calls_by_time
	WHERE m.profile IN (SELECT name FROM profiles WHERE name <> '') AND ` + sameCall

// inBatch is true of the rows o of the Python plugin that one step imports. nextBatch gives its parameters.
const inBatch = "o.event_id IS NULL AND o.id >= :first AND +o.ts >= :since"

// fillIn returns the assignments that give a row o of the Python plugin our columns. The event_id names the row's
// file and its place there, with the time, so that it cannot come again in a file that was started anew.
func fillIn(file string) string {
	return "event_id = " + originalID(file) + `, root_session = session_id,
		cost_nano_usd = CAST(round(max(0, min(cost_usd, 1e6)) * 1e6) AS INTEGER) * 1000`
}

func originalID(file string) string { return file + ` || ':' || o.id || ':' || CAST(o.ts AS INTEGER)` }

// ImportOriginal counts the Python plugin's calls that were made since a time, newest first. It looks only in
// those copies in which Sync found some.
func (l *Ledger) ImportOriginal(since float64) (err error) {
	l.mutex.Lock()
	copies, staged := slices.Clone(l.unimported), l.db.statements().hasStagedRows("main", since)
	l.mutex.Unlock()
	if staged {
		step := func(tx *Tx) bool { return tx.hasStagedRows("main", since) && tx.unstage("main") }
		if err := l.InSteps(step); err != nil {
			return err
		}
	}
	for _, c := range copies {
		transact := func(work func(*Tx)) error {
			l.mutex.Lock()
			defer l.mutex.Unlock()
			return l.withCopy(c, func() error { return l.write(work) })
		}
		err = errors.Join(err, l.inSteps(transact, func(tx *Tx) bool { return tx.importFromCopy(c.Profile, since) }))
	}
	l.mutex.Lock()
	if since == 0 && err == nil {
		l.unimported = nil
	}
	unclaimed := l.db.statements().hasOriginalRows("main", since)
	l.mutex.Unlock()
	if unclaimed { // This comes last, so that a row that a copy also has is written once, with its profile.
		err = errors.Join(err, l.InSteps(func(tx *Tx) bool { return tx.importUnclaimed(since) }))
	}
	return err
}

// IsImporting reports whether some of the Python plugin's calls cannot be found in the ledger yet.
func (tx *Tx) IsImporting() bool { return tx.hasTable("main", stagingTable) }

func (s *statements) hasStagedRows(database string, since float64) bool {
	return s.hasTable(database, stagingTable) && s.newestIsSince(database+"."+stagingTable, since)
}

func (s *statements) hasOriginalRows(database string, since float64) bool {
	return s.newestIsSince(database+".api_calls WHERE event_id IS NULL", since)
}

func (s *statements) newestIsSince(rows string, since float64) (recent bool) {
	s.one("SELECT ?1 = 0 OR ts >= ?1 FROM "+rows+" ORDER BY id DESC LIMIT 1", []any{since}, &recent)
	return recent
}

// unstage moves the newest rows of a database's stagingTable to api_calls, and drops the table after the last.
func (s *statements) unstage(database string) (more bool) {
	staged := database + "." + stagingTable
	batch := " FROM " + staged + " WHERE id > (SELECT max(id) FROM " + staged + ") - ?"
	s.exec("INSERT INTO "+database+".api_calls SELECT *, NULL, '', '', 0, NULL, 0, 0"+batch, batchSize)
	s.exec("DELETE"+batch, batchSize)
	if more = s.exists("SELECT 1 FROM " + staged); !more {
		s.exec("DROP TABLE " + staged)
	}
	return more
}

// nextBatch returns the parameters of inBatch for the newest rows of the Python plugin in a database.
func (tx *Tx) nextBatch(database string, since float64) []any {
	var first int64
	tx.one(`SELECT coalesce(min(id), 0) FROM
		(SELECT id FROM `+database+`.api_calls WHERE event_id IS NULL ORDER BY id DESC LIMIT ?)`,
		[]any{batchSize}, &first)
	return []any{sql.Named("first", first), sql.Named("since", since)}
}

// importFromCopy ties the next rows of the attached copy to their twins in the ledger, and adds those that have none.
func (tx *Tx) importFromCopy(profile string, since float64) (more bool) {
	if !tx.hasOriginalRows("copy", since) {
		return tx.hasStagedRows("copy", since) && (tx.unstage("copy") || tx.hasOriginalRows("copy", since))
	}
	batch := tx.nextBatch("copy", since)
	tx.exec(updateCopy, profile)
	// The two unique columns pair rows one to one, even where several are alike.
	tx.exec("CREATE TEMP TABLE IF NOT EXISTS twins (main_id INTEGER PRIMARY KEY, copy_id INTEGER UNIQUE)")
	tx.exec("DELETE FROM twins")
	tx.exec(`INSERT OR IGNORE INTO twins SELECT m.id, o.id FROM copy.api_calls o CROSS JOIN main.api_calls m
		INDEXED BY calls_by_time WHERE `+inBatch+` AND m.profile = '' AND `+sameCall, batch...)
	const isTwin = "id IN (SELECT main_id FROM twins)"
	tx.edit(tx.calls("NOT INDEXED WHERE revision > 0 AND "+isTwin), func(c *budget.Call) { c.Profile = profile })
	tx.adopt(profile, "event_id IS NULL AND "+isTwin)
	tx.exec(`UPDATE OR FAIL copy.api_calls AS o SET (event_id, ` + mutableColumns + `, revision) =
		(SELECT event_id, ` + mutableColumns + `, revision FROM twins JOIN main.api_calls m ON m.id = main_id
		WHERE copy_id = o.id) WHERE id IN (SELECT copy_id FROM twins)`)

	// The other rows never reached the ledger, or came with a clone of another profile and are known already.
	name := sql.Named("profile", profile)
	others := tx.exec(`UPDATE OR FAIL copy.api_calls AS o SET `+fillIn(`'data.db:' || :profile`)+`,
		profile = iif(EXISTS (`+knownRows+`), '', :profile) WHERE `+inBatch, append(batch, name)...)
	if others > 0 {
		tx.writeMany(`INSERT OR IGNORE INTO main.api_calls (`+callColumns+`, revision)
			SELECT `+callColumns+`, :revision + id FROM copy.api_calls INDEXED BY calls_by_revision
			WHERE revision = 0 AND id >= :first AND profile = :profile`, batch[0], name)
		tx.exec(updateCopy, profile)
	}
	return true
}

// importUnclaimed counts the next rows of the ledger that no profile's copy has.
func (tx *Tx) importUnclaimed(since float64) (more bool) {
	batch := tx.nextBatch("main", since)
	// A call may have been taken from its profile's copy already, as when it was met between the plugin's two writes.
	tx.exec(`DELETE FROM main.api_calls AS o WHERE `+inBatch+` AND EXISTS (`+knownRows+`
		AND (m.event_id LIKE 'data.db:%' OR m.event_id = `+originalID(`'fleet.db'`)+`))`, batch...)
	tx.adopt("", inBatch, batch...)
	return tx.hasOriginalRows("main", since)
}

// adopt makes the ledger's rows o that meet a condition calls of a profile, and counts them.
func (tx *Tx) adopt(profile, condition string, args ...any) {
	tx.writeMany(`UPDATE OR FAIL main.api_calls AS o SET `+fillIn(`'fleet.db'`)+`,
		profile = :profile, revision = :revision + id WHERE `+condition, append(args, sql.Named("profile", profile))...)
}

// Deletion is a run of rows that the Python plugin's `reset` deleted.
type Deletion struct {
	budget.Reset // Reset says between which times they were written.
	Rows         int64
}

// Deletions finds what the Python plugin deleted from the copy, by the ids that its backup lacks. A `reset` deleted
// the whole of a UTC day so far, so a run starts no earlier than the day after the row before it.
func (c Copy) Deletions() ([]Deletion, error) {
	path := c.path() + backupSuffix
	backup, err := os.Stat(path)
	if err != nil {
		return nil, nil //nolint:nilerr // The profile never had the Python plugin.
	}
	db, err := openDatabase(path, 0)
	if err != nil {
		return nil, err
	}
	defer db.close()
	s, d := db.statements(), Deletion{Reset: budget.Reset{Profile: c.Profile}}
	deletions := list(s, &d, []any{&d.From, &d.Until, &d.Rows}, `
		SELECT unixepoch(coalesce(previous.ts + 86400, next.ts), 'unixepoch', 'start of day'), next.ts,
			next.id - coalesce(previous.id, 0) - 1
		FROM (SELECT id, ts - ?1 AS ts FROM api_calls UNION ALL SELECT seq + 1, ?2 FROM sqlite_sequence) next
		LEFT JOIN api_calls previous ON previous.id = (SELECT max(id) FROM api_calls WHERE id < next.id)
		WHERE next.id > 1 AND next.id - 1 NOT IN (SELECT id FROM api_calls)`,
		budget.ClockSlack, budget.Seconds(backup.ModTime()))
	return deletions, fileError(path, s.err)
}
