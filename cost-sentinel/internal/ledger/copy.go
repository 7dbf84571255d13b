package ledger

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Copy is where a profile keeps its own ledger.
type Copy struct{ Profile, Dir string }

func (c Copy) path() string { return filepath.Join(c.Dir, "data.db") }

type attachment struct {
	Copy
	info os.FileInfo
}

// callColumns is every column of api_calls but id, which each file gives out for itself, and revision.
// The columns that can change after a row is written are the last.
const (
	fixedColumns = `ts, day, kind, session_id, turn_id, api_request_id, platform, model, provider, api_mode,
		api_duration, finish_reason, error_type, error_message, event_id`
	changingColumns = "profile, root_session, api_call_count, input_tokens, output_tokens, cache_read_tokens, " +
		"cache_write_tokens, cache_write_1h_tokens, reasoning_tokens, total_tokens, " +
		"cost_nano_usd, cost_usd, cost_status, cost_source, cost_label, void"
	callColumns = fixedColumns + ", " + changingColumns
)

// give returns the statement that writes some rows into one of the two databases, over any older form of them.
func give(to, revision, rows string) string {
	return fmt.Sprintf(`INSERT INTO %s.api_calls (%s, revision) SELECT %[2]s, %s %s
		ON CONFLICT (event_id) DO UPDATE SET (%s, revision) = (excluded.%s, excluded.revision)`,
		to, callColumns, revision, rows, changingColumns, strings.ReplaceAll(changingColumns, ", ", ", excluded."))
}

const (
	// uncopied is a profile's rows that the copy lacks. A copy gets them in the order of their revisions.
	uncopied = `FROM main.api_calls INDEXED BY calls_by_profile
		WHERE revision > (SELECT coalesce(max(revision), 0) FROM copy.api_calls) AND profile = ?`
	// lost is true of a row of the copy, o, that fleet.db lacks or has in an older form.
	lost = "NOT EXISTS (SELECT 1 FROM main.api_calls f WHERE f.event_id = o.event_id AND f.revision >= o.revision)"
)

var giveToCopy = give("copy", "revision", uncopied)

// NeedsSync reports whether the totals may lack calls: before the first Sync, and when the Python plugin has written.
func (l *Ledger) NeedsSync() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return !l.synced || l.fleet.statements().hasOriginalRows("main")
}

// Sync gives fleet.db and each profile's copy the calls that it lacks, those that the Python plugin has written
// too. One file's trouble does not stop the others.
func (l *Ledger) Sync() error {
	copies, err := l.config.Copies()
	l.mutex.Lock()
	l.synced = true
	for _, c := range copies {
		err = errors.Join(err, l.sync(c))
	}
	// This comes last, so that a row that a copy shows is written once, with its profile.
	if l.fleet.statements().hasOriginalRows("main") {
		err = errors.Join(err, inSteps(l.write, (*Tx).adoptOriginalRows))
	}
	renaming := l.fleet.statements().exists("SELECT 1 FROM jobs WHERE key = ?", keyRename)
	l.mutex.Unlock()
	if renaming {
		_, jobErr := l.FinishJobs()
		return errors.Join(err, jobErr)
	}
	return err
}

// updateCopies reports no failure. The calls are stored, a later write tries again, and Sync tells what is wrong.
func (l *Ledger) updateCopies(profiles map[string]bool) {
	copies := []Copy{l.config.Own}
	if slices.ContainsFunc(slices.Collect(maps.Keys(profiles)), func(p string) bool { return p != copies[0].Profile }) {
		copies, _ = l.config.Copies()
	}
	for _, c := range copies {
		if profiles[c.Profile] && (!l.isAttached(c) || l.execUnlessBusy(giveToCopy, c.Profile) != nil) {
			_ = l.sync(c)
		}
	}
}

// sync makes one copy and fleet.db agree. It writes only where they differ, and leaves the copy attached if it works.
func (l *Ledger) sync(c Copy) (err error) {
	if _, err := os.Stat(c.path()); errors.Is(err, fs.ErrNotExist) && c != l.config.Own &&
		!l.fleet.statements().exists("SELECT 1 FROM main.api_calls WHERE profile = ?", c.Profile) {
		return nil // A profile gets a copy with its first call.
	}
	defer func() {
		if err != nil {
			err = l.blameCopy(c, err)
			l.detach()
		}
	}()
	if err := l.attach(c); err != nil {
		return err
	}
	s := l.fleet.statements()
	if after, missing := s.firstLost(); missing {
		s.Fail(inSteps(l.write, func(tx *Tx) bool { return tx.restore(&after) }))
	}
	if former := l.formerName(s, c.Profile); former != "" {
		s.Fail(l.write(func(tx *Tx) { tx.addJob(keyRename, former+"/"+c.Profile) }))
	}
	if s.hasOriginalRows("copy") {
		s.Fail(inSteps(l.write, func(tx *Tx) bool { return tx.claimOriginalRows(c.Profile) }))
	}
	if s.exists("SELECT 1 "+uncopied, c.Profile) {
		s.Fail(l.execUnlessBusy(giveToCopy, c.Profile))
	}
	return blame(c.path(), s.err)
}

// firstLost returns the revision after which fleet.db lacks the copy's rows. A ledger that was put back
// has them up to some point, and a new one has none.
func (s *statements) firstLost() (after int64, missing bool) {
	lostAfter := func(revision int64) (isLost bool) {
		s.one("SELECT "+lost+" FROM copy.api_calls o WHERE revision > ? ORDER BY revision LIMIT 1",
			[]any{revision}, &isLost)
		return isLost
	}
	var last int64
	if s.one("SELECT coalesce(max(revision), 0) FROM copy.api_calls", nil, &last); last == 0 || !lostAfter(last-1) {
		return 0, false
	}
	for last--; after < last; {
		if middle := after + (last-after)/2; lostAfter(middle) {
			last = middle
		} else {
			after = middle + 1
		}
	}
	return after, true
}

// restore takes the next of the copy's rows into fleet.db.
func (tx *Tx) restore(after *int64) (more bool) {
	until := tx.endOfBatch("copy", *after, batchCalls)
	const rows = "FROM copy.api_calls o WHERE revision > :after AND revision <= :until AND " + lost
	bounds := []any{sql.Named("after", *after), sql.Named("until", until)}
	tx.count(-1, tx.calls("WHERE event_id IN (SELECT event_id "+rows+")", bounds...)...)
	tx.countWritten(give("main", ":revision + id", rows), bounds...)
	more, *after = until > *after, until
	return more
}

// formerName returns what the attached copy's profile was called before it was renamed, or "". Such
// a copy ends with the last call of another profile, which unlike the source of a clone is gone.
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

// blameCopy finds out which file is damaged, which SQLite does not say of a statement that uses both.
func (l *Ledger) blameCopy(c Copy, err error) error {
	if problem, ok := errors.AsType[*Error](err); ok && problem.Cause == Damaged && l.attached != nil {
		var verdict string
		problem.Path = l.fleet.path
		if l.fleet.statements().one("PRAGMA copy.quick_check(1)", nil, &verdict); verdict != "ok" {
			problem.Path = c.path()
		}
	}
	return err
}

func (l *Ledger) isAttached(c Copy) bool {
	return l.attached != nil && l.attached.Copy == c && !moved(c.path(), l.attached.info)
}

func (l *Ledger) detach() {
	if l.attached != nil {
		l.fleet.statements().exec("DETACH copy")
		l.attached = nil
	}
}

// attach makes c's file the connection's database `copy`, migrating it as needed.
func (l *Ledger) attach(c Copy) error {
	if l.isAttached(c) || l.attachCurrent(c) == nil {
		return nil
	}
	// A connection of its own also tells better what is wrong with a file.
	l.detach()
	f, err := openFile(c.path(), l.config.BusyTimeout)
	if err != nil {
		return err
	}
	err = f.migrate(copySchema)
	if f.close(); err != nil {
		return err
	}
	return blame(c.path(), l.attachCurrent(c))
}

// attachCurrent fails for a file that needs migrating.
func (l *Ledger) attachCurrent(c Copy) error {
	l.detach()
	s := l.fleet.statements()
	info, err := prepareFile(c.path())
	s.Fail(err)
	if s.exec("ATTACH ? AS copy", c.path()); s.err == nil {
		l.attached = &attachment{c, info}
	}
	if s.version("copy", copySchema) < len(copySchema) {
		s.Fail(errors.New("its format is out of date"))
	}
	return s.err
}
