package ledger

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Copy is the place of a profile's data.db, which repeats that profile's calls.
type Copy struct{ Profile, Dir string }

func (c Copy) path() string { return filepath.Join(c.Dir, "data.db") }

// attachment is the copy that is attached to the ledger's connection. There is at most one at a time.
type attachment struct {
	Copy
	info os.FileInfo
}

// upsertInto returns the statement that writes some rows into the database main or copy, over any older form of them.
func upsertInto(database, revision, rows string) string {
	return fmt.Sprintf(`INSERT INTO %s.api_calls (%s, revision) SELECT %[2]s, %s %s
		ON CONFLICT (event_id) DO UPDATE SET (%s, revision) = (excluded.%s, excluded.revision)`,
		database, callColumns, revision, rows, mutableColumns, strings.ReplaceAll(mutableColumns, ", ", ", excluded."))
}

const (
	// uncopiedRows is a profile's rows that the copy lacks. A copy gets them in the order of their revisions.
	uncopiedRows = `FROM main.api_calls INDEXED BY calls_by_profile
		WHERE revision > (SELECT coalesce(max(revision), 0) FROM copy.api_calls) AND profile = ?`
	// isLost is true of a row c of the copy that the ledger lacks, or has in an older form.
	isLost = "NOT EXISTS (SELECT 1 FROM main.api_calls m WHERE m.event_id = c.event_id AND m.revision >= c.revision)"
)

var updateCopy = upsertInto("copy", "revision", uncopiedRows)

// NeedsSync reports whether the totals may lack calls that were made since a time. They may until a Sync has
// succeeded, and when the Python plugin has written.
func (l *Ledger) NeedsSync(since float64) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return !l.synced || l.db.statements().hasOriginalRows("main", since)
}

// Sync gives the ledger and each profile's copy the calls that it lacks. Of the calls that the Python plugin wrote,
// it takes those that were made since a time. One copy's trouble does not stop the work on the others.
func (l *Ledger) Sync(since float64) error {
	copies, err := l.config.Copies()
	l.mutex.Lock()
	l.synced, l.unimported = true, nil
	for _, c := range copies {
		copyErr := l.syncCopy(c)
		if problem, ok := errors.AsType[*Error](copyErr); ok && problem.Cause == Locked && problem.Path == l.db.path {
			l.synced = false
			l.mutex.Unlock()
			return copyErr
		}
		err = errors.Join(err, copyErr)
	}
	l.mutex.Unlock()
	return errors.Join(err, l.ImportOriginal(since))
}

// updateCopies gives the copies of some profiles their new calls. It reports no failure, because the calls are
// stored, the next write tries again, and Sync tells what is wrong.
func (l *Ledger) updateCopies(profiles []string) {
	copies := []Copy{l.config.Own}
	if slices.ContainsFunc(profiles, func(p string) bool { return p != l.config.Own.Profile }) {
		copies, _ = l.config.Copies()
	}
	for _, c := range copies {
		if !slices.Contains(profiles, c.Profile) {
			continue
		}
		if !l.isAttached(c) || l.db.execUnlessBusy(updateCopy, c.Profile) != nil {
			_ = l.syncCopy(c)
		}
	}
}

// syncCopy makes one copy and the ledger agree. It writes only where they differ.
func (l *Ledger) syncCopy(c Copy) error {
	s := l.db.statements()
	if _, err := os.Stat(c.path()); errors.Is(err, fs.ErrNotExist) && c != l.config.Own &&
		!s.exists("SELECT 1 FROM main.api_calls WHERE profile = ?", c.Profile) {
		return nil // A profile gets a copy with its first call.
	}
	return l.withCopy(c, func() error {
		if after, lost := s.firstLost(); lost {
			s.Fail(l.inSteps(l.write, func(tx *Tx) bool { return tx.restoreBatch(&after) }))
		}
		if former := l.formerName(s, c.Profile); former != "" {
			s.Fail(l.write(func(tx *Tx) { tx.renameProfile(former, c.Profile) }))
		}
		if s.exists("SELECT 1 "+uncopiedRows, c.Profile) {
			s.Fail(l.db.execUnlessBusy(updateCopy, c.Profile))
		}
		if s.hasOriginalRows("copy", 0) || s.hasStagedRows("copy", 0) {
			l.unimported = append(l.unimported, c)
		}
		return fileError(c.path(), s.err)
	})
}

// firstLost returns the revision after which the ledger lacks the copy's rows. A ledger that was restored from a
// backup has them up to some point, and a new one has none.
func (s *statements) firstLost() (after int64, lost bool) {
	nextIsLost := func(revision int) (lost bool) {
		s.one("SELECT "+isLost+" FROM copy.api_calls c WHERE revision > ? ORDER BY revision LIMIT 1",
			[]any{revision}, &lost)
		return lost
	}
	last := int(s.lastRevision("copy"))
	if last == 0 || !nextIsLost(last-1) {
		return 0, false
	}
	return int64(sort.Search(last-1, nextIsLost)), true
}

// restoreBatch takes the copy's next rows after a revision into the ledger, and moves the revision on.
func (tx *Tx) restoreBatch(after *int64) (more bool) {
	until := tx.endOfBatch("copy", *after, batchSize)
	const rows = "FROM copy.api_calls c WHERE revision > :after AND revision <= :until AND " + isLost
	bounds := []any{sql.Named("after", *after), sql.Named("until", until)}
	tx.count(-1, tx.calls("WHERE event_id IN (SELECT event_id "+rows+")", bounds...)...)
	tx.writeMany(upsertInto("main", ":revision + id", rows), bounds...)
	more, *after = until > *after, until
	return more
}

// formerName returns what the attached copy's profile was called before it was renamed, or "". Such a copy ends
// with the last call of another profile. So does a clone's, but then the other profile still exists.
func (l *Ledger) formerName(s *statements, profile string) (former string) {
	s.one(`SELECT profile FROM (SELECT profile, revision FROM copy.api_calls ORDER BY revision DESC LIMIT 1) last
		WHERE profile <> ? AND revision = (SELECT max(revision) FROM main.api_calls WHERE profile = last.profile)`,
		[]any{profile}, &former)
	if former == "" {
		return ""
	}
	copies, err := l.config.Copies()
	if err != nil || slices.ContainsFunc(copies, func(c Copy) bool { return c.Profile == former }) {
		return ""
	}
	return former
}

// renameProfile has a profile's calls and its own limits follow it to a new name. Where machines share the budget,
// the former name keeps its limits too, since another machine may have a profile of that name.
func (tx *Tx) renameProfile(former, current string) {
	tx.addBackfill(keyRename, former+"/"+current)
	tx.exec("REPLACE INTO profiles (name, last_event) SELECT ?, last_event FROM profiles WHERE name = ?",
		current, former)
	b := tx.Budget()
	for _, limit := range b.Limits {
		if limit.Profile != former || b.Amount(limit.Period, current) > 0 {
			continue
		}
		tx.Change(budget.Limit{Period: limit.Period, Profile: current}.Key(), limit.Amount.Decimal())
		if !tx.exists("SELECT 1 FROM shared_log") {
			tx.Change(limit.Key(), "0")
		}
	}
	tx.Backfill()
}

// FinishRename moves those calls of a renamed profile that one transaction had no time for.
func (l *Ledger) FinishRename() error {
	var renaming bool
	err := l.View(func(tx *Tx) { renaming = tx.exists("SELECT 1 FROM backfills WHERE key = ?", keyRename) })
	if renaming {
		_, err = l.FinishBackfills()
	}
	return err
}

// withCopy runs work with a copy attached as the database `copy`. The copy stays attached unless that fails.
func (l *Ledger) withCopy(c Copy, work func() error) error {
	err := l.attach(c)
	if err == nil {
		err = work()
	}
	if problem, ok := errors.AsType[*Error](err); ok && problem.Cause == Damaged && l.attached != nil {
		// SQLite does not say which of the two files is damaged.
		var verdict string
		l.db.statements().one("PRAGMA copy.quick_check(1)", nil, &verdict)
		problem.Path = l.db.path
		if verdict != "ok" {
			problem.Path = c.path()
		}
	}
	if err != nil {
		l.detach()
	}
	return err
}

func (l *Ledger) isAttached(c Copy) bool {
	return l.attached != nil && l.attached.Copy == c && !moved(c.path(), l.attached.info)
}

func (l *Ledger) detach() {
	if l.attached != nil {
		l.db.statements().exec("DETACH copy")
		l.attached = nil
	}
}

// attach attaches a copy, and makes or migrates it as needed.
func (l *Ledger) attach(c Copy) error {
	if l.isAttached(c) || l.attachAsItIs(c) == nil {
		return nil
	}
	// A migration needs a connection of its own, which also tells better what is wrong with a file.
	l.detach()
	db, err := openDatabase(c.path(), l.config.BusyTimeout)
	if err != nil {
		return err
	}
	err = db.migrate(copySchema)
	db.close()
	if err != nil {
		return err
	}
	return fileError(c.path(), l.attachAsItIs(c))
}

// attachAsItIs fails for a copy that does not have the current version.
func (l *Ledger) attachAsItIs(c Copy) error {
	l.detach()
	info, err := prepareFile(c.path())
	if err != nil {
		return err
	}
	s := l.db.statements()
	s.exec("ATTACH ? AS copy", c.path())
	if s.err == nil {
		l.attached = &attachment{c, info}
	}
	if s.version("copy", copySchema) < len(copySchema) {
		s.Fail(errors.New("its format is out of date"))
	}
	return s.err
}
