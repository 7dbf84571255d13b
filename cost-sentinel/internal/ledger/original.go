package ledger

// The Python plugin writes each call to its profile's file and then to fleet.db, with nothing to
// tie the two rows together and no word of the profile. It may go on doing so after the migration.

// sameCall compares a row of fleet.db, f, with another of the Python plugin, o.
const sameCall = `f.ts = o.ts AND f.kind = o.kind AND f.session_id = o.session_id
	AND f.api_request_id = o.api_request_id AND f.model = o.model AND f.total_tokens = o.total_tokens`

// knownCall is true where fleet.db already has the call o under a profile.
const knownCall = `EXISTS (SELECT 1 FROM main.api_calls f INDEXED BY calls_by_time
	WHERE f.profile IN (SELECT name FROM profiles) AND ` + sameCall

// originalCost turns the float, which was rounded to six places, into nano-dollars.
const originalCost = `CAST(round(max(0, min(cost_usd, 1e6)) * 1e6) AS INTEGER) * 1000`

// originalID names a row by its file and its place there. The time keeps the name from coming
// again in a file that was started anew.
func originalID(file string) string {
	return file + ` || ':' || id || ':' || CAST(ts AS INTEGER)`
}

func (s *statements) hasOriginalRows(database string) bool {
	return s.one("SELECT 1 FROM "+database+".api_calls WHERE event_id IS NULL LIMIT 1", nil)
}

// adoptOriginalRows counts the rows that the Python plugin has put into fleet.db.
func (tx *Tx) adoptOriginalRows() {
	if !tx.hasOriginalRows("main") {
		return
	}
	tx.UpdateCopies()
	// A call that was caught between the plugin's two writes has been taken from its profile's file.
	tx.exec(`DELETE FROM main.api_calls AS o WHERE event_id IS NULL AND EXISTS (SELECT 1 FROM profiles)
		AND ` + knownCall + ` AND f.event_id LIKE 'data.db:%')`)
	tx.adopt("", "true")
}

// adopt gives the Python plugin's rows that meet a condition what ours have, and counts them.
func (tx *Tx) adopt(profile, condition string) {
	tx.countWritten(`UPDATE OR FAIL main.api_calls SET event_id = `+originalID(`'fleet.db'`)+`, profile = :profile, root_session = session_id,
		cost_nano_usd = `+originalCost+`, revision = :revision + id WHERE event_id IS NULL AND `+condition, named("profile", profile))
}

// claimOriginalRows gives the attached copy's rows of the Python plugin their twins in fleet.db,
// and adds those that have none.
func (tx *Tx) claimOriginalRows(profile string) {
	if !tx.hasOriginalRows("copy") {
		return
	}
	name := named("profile", profile)
	// The two unique columns pair rows one to one, even where several are alike.
	tx.exec(`CREATE TEMP TABLE twins (fleet_id INTEGER PRIMARY KEY, copy_id INTEGER UNIQUE);
		INSERT OR IGNORE INTO twins SELECT f.id, o.id FROM copy.api_calls o
		CROSS JOIN main.api_calls f INDEXED BY calls_by_time WHERE o.event_id IS NULL AND f.profile = '' AND ` + sameCall)
	const twinned = "id IN (SELECT fleet_id FROM twins)"
	tx.rewrite("profile = :profile", twinned+" AND revision > 0", name)
	tx.adopt(profile, twinned)
	tx.exec(`UPDATE OR FAIL copy.api_calls AS o SET (event_id, ` + changingColumns + `, revision) =
		(SELECT event_id, ` + changingColumns + `, revision FROM twins JOIN main.api_calls f ON f.id = fleet_id WHERE copy_id = o.id)
		WHERE id IN (SELECT copy_id FROM twins);
		DROP TABLE twins`)

	// What is left never reached fleet.db, or came with a clone of another profile.
	tx.exec(`UPDATE OR FAIL copy.api_calls AS o SET event_id = `+originalID(`'data.db:' || :profile`)+`, root_session = session_id,
		cost_nano_usd = `+originalCost+`, profile = iif(`+knownCall+`), '', :profile) WHERE event_id IS NULL`, name)
	tx.countWritten(`INSERT OR IGNORE INTO main.api_calls (`+callColumns+`, revision) SELECT `+callColumns+`, :revision + id
		FROM copy.api_calls INDEXED BY calls_by_revision WHERE revision = 0 AND profile = :profile`, name)
	tx.exec(copyRows, profile)
}
