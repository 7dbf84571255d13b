package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// Reconcile takes in what the Python plugin wrote since the last time and brings every profile's
// copy up to date. One file's trouble does not stop the others.
func (l *Ledger) Reconcile() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.reconcileAll()
}

func (l *Ledger) reconcileIfDue() {
	if l.reconcileDue {
		_ = l.reconcileAll() // fleet.db works without it, and Reconcile tells what is wrong
	}
}

func (l *Ledger) reconcileAll() error {
	copies, err := l.config.Copies()
	if err != nil {
		return fmt.Errorf("listing profiles: %w", err)
	}
	var problems []error
	for _, c := range copies {
		problems = append(problems, l.reconcileIfChanged(c))
	}
	// This comes last, so that a row that a copy shows is written once, with its profile.
	if l.fleet.statements().hasOriginalRows("main") {
		problems = append(problems, l.update(func(*Tx) {}))
	}
	l.reconcileDue = false
	return errors.Join(problems...)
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
