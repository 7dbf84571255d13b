package ledger

import (
	"context"
	"errors"
	"io/fs"
	"os"
)

// callColumns is every column of api_calls but id, which each file gives out for itself, and
// revision. The columns that can change after a row is written are the last.
const (
	fixedColumns = `ts, day, kind, session_id, turn_id, api_request_id, platform, model, provider, api_mode,
		api_call_count, api_duration, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
		reasoning_tokens, total_tokens, finish_reason, error_type, error_message, cache_write_1h_tokens, event_id`
	changingColumns = `profile, root_session, cost_nano_usd, cost_usd, cost_status, cost_source, cost_label, void`
	callColumns     = fixedColumns + ", " + changingColumns
)

// uncopied is the rows of fleet.db that the attached copy lacks, or has in an older form.
const uncopied = ` FROM main.api_calls INDEXED BY calls_by_revision
	WHERE revision > (SELECT coalesce(max(revision), 0) FROM copy.api_calls) AND profile = ?`

const copyRows = `INSERT INTO copy.api_calls (` + callColumns + `, revision) SELECT ` + callColumns + `, revision` + uncopied + `
	ON CONFLICT (event_id) DO UPDATE SET (` + changingColumns + `, revision) = (excluded.profile, excluded.root_session,
		excluded.cost_nano_usd, excluded.cost_usd, excluded.cost_status, excluded.cost_source, excluded.cost_label,
		excluded.void, excluded.revision)`

// Record is Update for work that writes this profile's calls. They reach its copy in the same
// transaction; if that cannot be, they are stored all the same and the copy catches up later.
func (l *Ledger) Record(work func(*Tx)) error {
	l.mutex.Lock()
	own := l.config.Own
	if l.attached != own {
		_ = l.reconcile(own) // Reconcile tells of a copy that cannot be used
	}
	l.mutex.Unlock()
	return l.Update(func(tx *Tx) {
		work(tx)
		if tx.saveRollUp(); tx.err != nil || l.attached != own {
			return
		}
		// Some failures, such as a full disk, undo the whole transaction. COMMIT then says so.
		if _, err := tx.conn.ExecContext(context.Background(), copyRows, own.Profile); err != nil {
			l.attached.Profile = "" // attach it anew for the next event
		}
	})
}

// attach makes c's file the connection's database `copy`, migrating it as needed.
func (l *Ledger) attach(c Copy) error {
	if l.attached == c {
		return nil
	}
	if l.attached != (Copy{}) {
		if err := l.fleet.run("DETACH copy"); err != nil {
			return err
		}
		l.attached = Copy{}
	}
	if _, err := prepareFile(c.path()); err != nil {
		return blame(c.path(), err)
	}
	s := &statements{conn: l.fleet.conn}
	if s.exec("ATTACH ? AS copy", c.path()); s.err != nil {
		return blame(c.path(), s.err)
	}
	l.attached = Copy{Dir: c.Dir}
	if s.outdated("copy") {
		s.fail(migrateCopy(c))
	}
	if s.exec("PRAGMA copy.synchronous = NORMAL"); s.err == nil {
		l.attached = c
	}
	return blame(c.path(), s.err)
}

func migrateCopy(c Copy) error {
	f, err := openFile(c.path())
	if err != nil {
		return err
	}
	defer f.close()
	return f.migrate(callsSchema, func(*statements, bool) {})
}

// reconcile makes one copy and fleet.db agree. It writes only where they differ.
func (l *Ledger) reconcile(c Copy) error {
	if _, err := os.Stat(c.path()); errors.Is(err, fs.ErrNotExist) && c != l.config.Own {
		return nil // the profile makes its own, with its first call
	}
	if err := l.attach(c); err != nil {
		return err
	}
	var known, differ bool
	err := l.view(func(tx *Tx) {
		known = tx.one("SELECT 1 FROM profiles WHERE name = ? AND restored", []any{c.Profile}, new(int))
		differ = !known || tx.hasOriginalRows("copy") || tx.one("SELECT 1"+uncopied+" LIMIT 1", []any{c.Profile}, new(int))
	})
	if err != nil || !differ {
		return err
	}
	return l.update(func(tx *Tx) {
		if !known {
			tx.restore(c.Profile)
		}
		// This locks the copy. Its error is not wrapped, since only fleet.db is worth waiting for.
		if tx.exec(copyRows, c.Profile); tx.err != nil {
			tx.err = &Error{Path: c.path(), Cause: causeOf(tx.err), Err: errors.New(tx.err.Error())}
		}
		tx.claimOriginalRows(c.Profile)
	})
}

// restore takes back the calls that a copy has and fleet.db, being new, has not.
func (tx *Tx) restore(profile string) {
	tx.exec("INSERT INTO profiles (name, restored) VALUES (?, 1) ON CONFLICT DO UPDATE SET restored = 1", profile)
	tx.countWritten(`INSERT OR IGNORE INTO main.api_calls (`+callColumns+`, revision)
		SELECT `+callColumns+`, :revision + id FROM copy.api_calls WHERE profile = :profile ORDER BY id`, named("profile", profile))
}
