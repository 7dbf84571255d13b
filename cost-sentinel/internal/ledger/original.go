package ledger

import (
	"database/sql"

	"hermes-tools/cost-sentinel/internal/budget"
)

// The Python plugin writes each call to its profile's file and then to fleet.db, with nothing to tie the two rows
// together and no word of the profile. Its rows are those without an event_id. It may go on adding them after
// the migration, in a profile that has not moved over.

// sameCall compares a row of fleet.db, f, with another of the Python plugin, o.
const sameCall = `f.ts = o.ts AND f.kind = o.kind AND f.session_id = o.session_id
	AND f.api_request_id = o.api_request_id AND f.model = o.model AND f.total_tokens = o.total_tokens`

// knownCall starts the condition that fleet.db already has the call o under a profile.
const knownCall = `EXISTS (SELECT 1 FROM main.api_calls f INDEXED BY calls_by_time
	WHERE f.profile IN (SELECT name FROM profiles WHERE name <> '') AND ` + sameCall

// originalCost turns the float, which was rounded to six places, into nano-dollars.
const originalCost = `CAST(round(max(0, min(cost_usd, 1e6)) * 1e6) AS INTEGER) * 1000`

// originalID names the row o by its file and its place there. The time keeps the name from coming
// again in a file that was started anew.
func originalID(file string) string { return file + ` || ':' || o.id || ':' || CAST(o.ts AS INTEGER)` }

func (s *statements) hasOriginalRows(database string) bool {
	return s.exists("SELECT 1 FROM " + database + ".api_calls WHERE event_id IS NULL")
}

// lastOfBatch returns the parameter :last, which is the id that ends the next batch of the Python plugin's rows.
func (tx *Tx) lastOfBatch(database string) sql.NamedArg {
	var last int64
	tx.one(`SELECT coalesce(max(id), 0) FROM
		(SELECT id FROM `+database+`.api_calls WHERE event_id IS NULL ORDER BY id LIMIT ?)`,
		[]any{batchCalls}, &last)
	return sql.Named("last", last)
}

// adoptOriginalRows counts the next rows of fleet.db that no profile's file has claimed.
func (tx *Tx) adoptOriginalRows() (more bool) {
	last := tx.lastOfBatch("main")
	// A call may have been taken from its profile's file already, as when it was met between the plugin's two writes.
	tx.exec(`DELETE FROM main.api_calls AS o WHERE event_id IS NULL AND id <= :last
		AND `+knownCall+` AND (f.event_id LIKE 'data.db:%' OR f.event_id = `+originalID(`'fleet.db'`)+`))`, last)
	tx.adopt("", "id <= :last", last)
	return tx.hasOriginalRows("main")
}

// adopt gives the Python plugin's rows that meet a condition what ours have, and counts them.
func (tx *Tx) adopt(profile, condition string, args ...any) {
	tx.countWritten(`UPDATE OR FAIL main.api_calls AS o SET event_id = `+originalID(`'fleet.db'`)+`, profile = :profile,
		root_session = session_id, cost_nano_usd = `+originalCost+`, revision = :revision + id
		WHERE event_id IS NULL AND `+condition, append(args, sql.Named("profile", profile))...)
}

// claimOriginalRows ties the next rows of the attached copy to their twins in fleet.db, and adds those that have none.
func (tx *Tx) claimOriginalRows(profile string) (more bool) {
	name, last := sql.Named("profile", profile), tx.lastOfBatch("copy")
	tx.exec(giveToCopy, profile)
	// The two unique columns pair rows one to one, even where several are alike.
	tx.exec("CREATE TEMP TABLE IF NOT EXISTS twins (fleet_id INTEGER PRIMARY KEY, copy_id INTEGER UNIQUE)")
	tx.exec("DELETE FROM twins")
	tx.exec(`INSERT OR IGNORE INTO twins SELECT f.id, o.id FROM copy.api_calls o CROSS JOIN main.api_calls f
		INDEXED BY calls_by_time WHERE o.event_id IS NULL AND o.id <= :last AND f.profile = '' AND `+sameCall, last)
	const twinned = "id IN (SELECT fleet_id FROM twins)"
	tx.edit(tx.calls("NOT INDEXED WHERE revision > 0 AND "+twinned), func(c *budget.Call) { c.Profile = profile })
	tx.adopt(profile, twinned)
	tx.exec(`UPDATE OR FAIL copy.api_calls AS o SET (event_id, ` + changingColumns + `, revision) =
		(SELECT event_id, ` + changingColumns + `, revision FROM twins JOIN main.api_calls f ON f.id = fleet_id
		WHERE copy_id = o.id) WHERE id IN (SELECT copy_id FROM twins)`)

	// What is left never reached fleet.db, or came with a clone of another profile.
	tx.exec(`UPDATE OR FAIL copy.api_calls AS o SET event_id = `+originalID(`'data.db:' || :profile`)+`,
		root_session = session_id, cost_nano_usd = `+originalCost+`, profile = iif(`+knownCall+`), '', :profile)
		WHERE event_id IS NULL AND id <= :last`, name, last)
	tx.countWritten(`INSERT OR IGNORE INTO main.api_calls (`+callColumns+`, revision)
		SELECT `+callColumns+`, :revision + id FROM copy.api_calls INDEXED BY calls_by_revision
		WHERE revision = 0 AND id <= :last AND profile = :profile`, name, last)
	return tx.hasOriginalRows("copy")
}
