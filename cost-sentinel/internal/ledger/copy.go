package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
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
	defer l.claim()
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

// reconcileIfChanged spares a command the opening of each copy that is as it was at the last check.
func (l *Ledger) reconcileIfChanged(c Copy) error {
	stamp, checked := fileStamp(c.path())+fileStamp(c.path()+"-wal"), ""
	err := l.fleet.transact("BEGIN", func(s *statements) {
		var revision int64
		s.one("SELECT checked, (SELECT coalesce(max(revision), 0) FROM main.api_calls WHERE profile = name) FROM profiles WHERE name = ?",
			[]any{c.Profile}, &checked, &revision)
		stamp += fmt.Sprint(revision)
	})
	if err != nil || stamp == checked {
		return err
	}
	if err = l.blameCopy(c, l.reconcile(c)); err == nil {
		l.fleet.statements().exec("UPDATE profiles SET checked = ? WHERE name = ?", stamp, c.Profile) // not worth waiting for
	}
	return err
}

// blameCopy finds out which file is damaged, which SQLite does not say of a statement that uses both.
func (l *Ledger) blameCopy(c Copy, err error) error {
	problem, _ := errors.AsType[*Error](err)
	if problem != nil && problem.Cause == Damaged && l.isAttached(c) {
		var verdict string
		problem.Path = l.fleet.path
		if l.fleet.statements().one("PRAGMA copy.quick_check(1)", nil, &verdict); verdict != "ok" {
			problem.Path = c.path()
		}
	}
	return err
}

func fileStamp(path string) string {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 {
		return "- "
	}
	return fmt.Sprint(info.Size(), "@", info.ModTime().UnixNano(), " ")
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
	var former string
	err := l.view(func(tx *Tx) {
		known, former = tx.knows(c.Profile), tx.formerName(c.Profile)
		differ = !known || former != "" || tx.hasOriginalRows("copy") || tx.one("SELECT 1"+uncopied+" LIMIT 1", []any{c.Profile})
	})
	if err != nil || !differ {
		return err
	}
	return l.write(func(tx *Tx) {
		if !known {
			tx.restore(c.Profile)
		}
		if former != "" {
			tx.rename(former, c.Profile)
		}
		tx.copy(c)
		tx.claimOriginalRows(c.Profile)
	})
}

// knows reports whether fleet.db has ever been through a profile's copy.
func (s *statements) knows(profile string) bool {
	return s.one("SELECT 1 FROM profiles WHERE name = ? AND restored", []any{profile})
}

// formerName returns what the attached copy's profile was called before it was renamed, or "". Such
// a copy ends with the last call of another profile, which unlike the source of a clone is gone.
func (tx *Tx) formerName(profile string) (former string) {
	if !tx.one(`SELECT profile FROM (SELECT profile, revision FROM copy.api_calls ORDER BY revision DESC LIMIT 1) last
		WHERE profile NOT IN (?, '') AND revision = (SELECT max(revision) FROM main.api_calls WHERE profile = last.profile)`, []any{profile}, &former) {
		return ""
	}
	copies, err := tx.ledger.config.Copies()
	if err != nil || slices.ContainsFunc(copies, func(c Copy) bool { return c.Profile == former }) {
		return ""
	}
	return former
}

// rename moves a profile's calls to its new name, so that its spend goes on counting in profile scope.
func (tx *Tx) rename(former, profile string) {
	tx.rewrite("profile = :profile", "profile = :former", named("profile", profile), named("former", former))
	tx.saveRollUp()
	tx.exec("UPDATE session_totals SET profile = ? WHERE profile = ?", profile, former)
}

// restore takes back the calls that a copy has and fleet.db, being new, has not.
func (tx *Tx) restore(profile string) {
	tx.exec("INSERT INTO profiles (name, restored) VALUES (?, 1) ON CONFLICT DO UPDATE SET restored = 1", profile)
	tx.countWritten(`INSERT OR IGNORE INTO main.api_calls (`+callColumns+`, revision)
		SELECT `+callColumns+`, :revision + id FROM copy.api_calls WHERE profile = :profile ORDER BY id`, named("profile", profile))
}
