package ledger

import (
	"cmp"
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
const uncopied = ` FROM main.api_calls INDEXED BY calls_by_profile
	WHERE revision > (SELECT coalesce(max(revision), 0) FROM copy.api_calls) AND profile = ?`

const copyRows = `INSERT INTO copy.api_calls (` + callColumns + `, revision) SELECT ` + callColumns + `, revision` + uncopied + `
	ON CONFLICT (event_id) DO UPDATE SET (` + changingColumns + `, revision) = (excluded.profile, excluded.root_session,
		excluded.cost_nano_usd, excluded.cost_usd, excluded.cost_status, excluded.cost_source, excluded.cost_label,
		excluded.void, excluded.revision)`

type attachment struct {
	Copy
	info os.FileInfo
}

func (l *Ledger) isAttached(c Copy) bool {
	return l.attached != nil && l.attached.Copy == c && !moved(c.path(), l.attached.info)
}

// Record is Update for work that writes this profile's calls. They reach its copy in the same
// transaction; if that cannot be, they are stored all the same and the copy catches up later.
func (l *Ledger) Record(work func(*Tx)) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	defer l.reconcileIfDue()
	own := l.config.Own
	if l.isAttached(own) || l.reconcile(own) == nil {
		var reachedCopy bool
		err := l.update(func(tx *Tx) {
			work(tx)
			tx.saveRollUp()
			reachedCopy = tx.err == nil
			tx.copy(own)
		})
		if err == nil || !reachedCopy {
			return err
		}
	}
	_ = l.detach() // the next event starts afresh, and Reconcile tells what is wrong
	return l.update(work)
}

// copy brings the attached copy up to date, and locks it. An error that is blamed on the copy is
// not tried again, since only fleet.db is worth waiting for.
func (tx *Tx) copy(c Copy) {
	if tx.err == nil {
		tx.exec(copyRows, c.Profile)
		tx.err = blame(c.path(), tx.err)
	}
}

func (l *Ledger) detach() error {
	if l.attached == nil {
		return nil
	}
	err := l.fleet.run("DETACH copy")
	if err == nil {
		l.attached = nil
	}
	return err
}

// attach makes c's file the connection's database `copy`, migrating it as needed.
func (l *Ledger) attach(c Copy) error {
	if l.isAttached(c) {
		return nil
	} else if err := l.detach(); err != nil {
		return err
	}
	info, err := prepareFile(c.path())
	if err != nil {
		return blame(c.path(), err)
	}
	s := l.fleet.statements()
	if s.exec("ATTACH ? AS copy", c.path()); s.err != nil {
		return blame(c.path(), s.err)
	}
	l.attached = &attachment{c, info}
	s.exec("PRAGMA copy.synchronous = NORMAL; PRAGMA copy.cache_size = -" + cacheKiB + "; PRAGMA copy.journal_size_limit = " + logLimitBytes)
	if outdated := s.outdated("copy"); !outdated && s.err == nil {
		return nil
	}
	if err := cmp.Or(l.detach(), blame(c.path(), s.err)); err != nil {
		return err
	} else if err := l.migrateCopy(c); err != nil {
		return err
	}
	return l.attach(c)
}

func (l *Ledger) migrateCopy(c Copy) error {
	f, err := openFile(c.path(), l.config.Patience)
	if err != nil {
		return err
	}
	defer f.close()
	return f.migrate(callsSchema, func(*statements, bool) {})
}
