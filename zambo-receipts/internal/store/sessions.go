package store

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"
	"time"
	"unicode"

	"hermes-tools/zambo-receipts/internal/aer1"
)

// Session is one chain of calls.
type Session struct {
	ID          int64  // ID is the session's row, or 0 until it is stored.
	Name        string // Name is Hermes's id for the session, which is never sent or put in a receipt.
	JobID       string // JobID is the chain's public id.
	ZamboID     string // ZamboID is the private id at Zambo that release 0.1.0 chose. Later sessions derive theirs.
	Calls       int
	Head        string // Head is the digest of the last call's entry.
	LastCall    time.Time
	Queued      int    // Queued counts the calls that were ever put in the outbox.
	Sent        int    // Sent counts the calls that Zambo accepted.
	Publishable int    // Publishable is the number of the last call that was Publishable.
	Summary     string // Summary is the latest receipt's summary, unless that was generated.
}

const selectSessions = "SELECT id, name, job_id, zambo_id, calls, head, last_call, queued, sent, publishable, " +
	"summary FROM sessions "

func (s *Session) fields() []any {
	return []any{&s.ID, &s.Name, &s.JobID, &s.ZamboID, &s.Calls, &s.Head, asMillis{&s.LastCall},
		&s.Queued, &s.Sent, &s.Publishable, &s.Summary}
}

// Session returns the session that has the given row.
func (s *Store) Session(id int64) (session Session, err error) {
	err = s.get(selectSessions+"WHERE id = ?", []any{id}, session.fields()...)
	return session, err
}

// Create stores a new session, and gives it a JobID if it has none.
func (s *Store) Create(session *Session) error {
	session.JobID, session.Head = cmp.Or(session.JobID, NewUUID()), aer1.Genesis
	return s.get("INSERT INTO sessions (name, job_id, zambo_id, head, sent) VALUES (?, ?, ?, ?, ?) RETURNING id",
		[]any{session.Name, session.JobID, session.ZamboID, session.Head, session.Sent}, &session.ID)
}

// NewUUID returns a random UUID.
func NewUUID() string { return aer1.UUID([16]byte(random(16))) }

func random(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.Read(b) // It never fails.
	return b
}

// Filter selects among the sessions that have calls. Its zero value selects all of them.
type Filter struct {
	Name          string    // Name is the session's whole name.
	Prefix        string    // Prefix is the start of the session's name.
	Since, Before time.Time // Since and Before bound the time of the last call.
	// If Word is set, the session's summary must contain it, in any case, or else one of its ids must be in Names.
	Word  string
	Names []string
	Limit int
}

func (f Filter) where() (clause string, args []any) {
	clause = "WHERE calls > 0"
	and := func(isWanted bool, condition string, values ...any) {
		if isWanted {
			clause, args = clause+" AND "+condition, append(args, values...)
		}
	}
	and(f.Name != "", "name = ?", f.Name)
	and(f.Prefix != "", "name >= ? AND name < ?", f.Prefix, f.Prefix+"\xff")
	and(!f.Since.IsZero(), "last_call >= ?", f.Since.UnixMilli())
	and(!f.Before.IsZero(), "last_call < ?", f.Before.UnixMilli())
	and(f.Word != "", `(summary GLOB ? OR name IN (
		SELECT coalesce(session, value) FROM json_each(?) LEFT JOIN aliases ON aliases.name = value))`,
		Glob(f.Word), asJSON{f.Names})
	return clause, args
}

// Sessions returns the sessions that the filter selects, the one with the latest call first.
func (s *Store) Sessions(f Filter) ([]Session, error) {
	where, args := f.where()
	return all(s, (*Session).fields, selectSessions+where+" ORDER BY last_call DESC, id DESC LIMIT ?",
		append(args, cmp.Or(f.Limit, -1))...)
}

// CountSessions counts the sessions that the filter would select without its limit.
func (s *Store) CountSessions(f Filter) (count int, err error) {
	where, args := f.where()
	err = s.get("SELECT count(*) FROM sessions "+where, args, &count)
	return count, err
}

// Glob returns a GLOB pattern for text that contains word in any case. LIKE would fold only ASCII letters.
func Glob(word string) string {
	var pattern strings.Builder
	for _, r := range word {
		if unicode.SimpleFold(r) == r && !strings.ContainsRune("*?[", r) {
			pattern.WriteRune(r)
		} else {
			fmt.Fprintf(&pattern, "[%c%c%c]", r, unicode.ToLower(r), unicode.ToUpper(r))
		}
	}
	return "*" + pattern.String() + "*"
}

// IdleSessions returns the sessions whose last call is in no receipt and was stored before the given time.
// It returns the newest first, and at most limit of them unless that is negative.
func (s *Store) IdleSessions(before time.Time, limit int) ([]Session, error) {
	return all(s, (*Session).fields, selectSessions+"WHERE idle_since < ? ORDER BY idle_since DESC LIMIT ?",
		before.UnixMilli(), limit)
}

// MarkWrapped keeps the session out of IdleSessions until its next call.
func (s *Store) MarkWrapped(session Session) error {
	return s.exec("UPDATE sessions SET idle_since = NULL WHERE id = ? AND idle_since IS NOT NULL", session.ID)
}

// Delete removes every row of the sessions. Until Compact has run, the database's files may hold traces of them.
func (s *Store) Delete(sessions []Session) error {
	const deleted = "(SELECT value FROM json_each(?))"
	ids := asJSON{rowIDs(sessions)}
	return s.Update(func() error {
		err := s.exec("DELETE FROM aliases WHERE session IN "+deleted, asJSON{names(sessions)})
		for _, table := range []string{"calls", "running_calls", "events", "receipts"} {
			err = cmp.Or(err, s.exec("DELETE FROM "+table+" WHERE session IN "+deleted, ids))
		}
		return cmp.Or(err, s.exec("DELETE FROM sessions WHERE id IN "+deleted, ids))
	})
}

func names(sessions []Session) []string {
	list := make([]string, len(sessions))
	for i, session := range sessions {
		list[i] = session.Name
	}
	return list
}

func rowIDs(sessions []Session) []int64 {
	ids := make([]int64, len(sessions))
	for i, session := range sessions {
		ids[i] = session.ID
	}
	return ids
}

// Compact rewrites the database and empties its write-ahead log. SQLite overwrites the rows that it deletes, but not
// the stale copies that it left in a page's unused space when it moved those rows earlier.
func (s *Store) Compact() error { return cmp.Or(s.exec("VACUUM"), s.checkpoint()) }
