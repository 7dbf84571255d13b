package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"hermes-tools/zambo-receipts/internal/aer1"
)

// Session is one chain of calls.
type Session struct {
	ID          int64  // It is 0 until the session is stored.
	Name        string // This is Hermes's id for the session, which never leaves the machine.
	JobID       string // This is the chain's public id.
	Secret      string // This is the session's id at Zambo, and the seed of its operation keys.
	Calls       int
	Head        string // This is the last call's digest.
	LastCall    time.Time
	Queued      int    // It counts the calls that were ever put in the outbox.
	Sent        int    // It counts those that Zambo took.
	Publishable int    // This is the number of the last call that is a reason for a public page.
	Summary     string // This is the last summary that somebody gave.
}

const sessionColumns = "id, name, job_id, secret, calls, head, last_call, queued, sent, publishable, summary"

func (s *Session) columns() []any {
	return []any{&s.ID, &s.Name, &s.JobID, &s.Secret, &s.Calls, &s.Head, asMillis{&s.LastCall},
		&s.Queued, &s.Sent, &s.Publishable, &s.Summary}
}

func (s *Store) sessions(clauses string, args ...any) ([]Session, error) {
	return all(s, (*Session).columns, "SELECT "+sessionColumns+" FROM sessions "+clauses, args...)
}

// Session returns the session with that row id.
func (s *Store) Session(id int64) (session Session, err error) {
	err = s.get("SELECT "+sessionColumns+" FROM sessions WHERE id = ?", []any{id}, session.columns()...)
	return session, err
}

// hashName makes a Hermes id fit for a file's name.
func hashName(name string) string { return aer1.Hash([]byte(name))[:32] }

// Resolve returns the session to which the calls of a Hermes id go, and whether the id is a subagent's.
func (s *Store) Resolve(name string) (session Session, subagent bool, err error) {
	session.Name = name
	err = s.get("SELECT session, subagent FROM aliases WHERE hash = ?", []any{hashName(name)}, &session.Name, &subagent)
	if err == nil {
		err = s.get("SELECT "+sessionColumns+" FROM sessions WHERE name = ?", []any{session.Name}, session.columns()...)
	}
	return session, subagent, err
}

// Create stores a new session, and gives it any ids that it lacks.
func (s *Store) Create(session *Session) error {
	if session.JobID == "" {
		session.JobID, session.Secret = NewUUID(), fmt.Sprintf("hermes-%x", random(16))
	}
	session.Head = aer1.Genesis
	return s.get("INSERT INTO sessions VALUES (NULL, ?, ?, ?, 0, ?, 0, 0, ?, 0, '', NULL) RETURNING id",
		[]any{session.Name, session.JobID, session.Secret, session.Head, session.Sent}, &session.ID)
}

// NewUUID returns a random UUID.
func NewUUID() string { return aer1.UUID([16]byte(random(16))) }

func random(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.Read(b) // It never fails.
	return b
}

// Alias is another Hermes id for a session.
type Alias struct {
	Name, Parent string
	Subagent     bool
	Task         bool // A task id lasts for one turn.
}

// Link sends an id's calls to where its parent's go. An id that has calls or an alias keeps them.
func (s *Store) Link(a Alias) error {
	if a.Name == "" || a.Parent == "" || a.Name == a.Parent {
		return nil
	}
	own, _, err := s.Resolve(a.Name)
	if err != nil || own.ID != 0 || own.Name != a.Name {
		return err
	}
	parent, subagent, err := s.Resolve(a.Parent)
	if err != nil || parent.Name == a.Name {
		return err
	}
	return s.addAlias(hashName(a.Name), Alias{a.Name, parent.Name, a.Subagent || subagent, a.Task})
}

// addAlias also redirects the aliases that led to this one, so that Resolve never needs a second step.
func (s *Store) addAlias(hash string, a Alias) error {
	err := s.exec("INSERT OR IGNORE INTO aliases VALUES (?, ?, ?, ?, ?)", hash, a.Name, a.Parent, a.Subagent, a.Task)
	if err != nil {
		return err
	}
	return s.exec("UPDATE aliases SET session = ?, subagent = subagent OR ? WHERE session = ?",
		a.Parent, a.Subagent, a.Name)
}

// UnlinkTask drops the alias of a turn that has ended.
func (s *Store) UnlinkTask(name string) error {
	return s.exec("DELETE FROM aliases WHERE hash = ? AND task", hashName(name))
}

// HermesIDs returns the session's own id and its aliases, but for those that release 0.1.0 stored.
func (s *Store) HermesIDs(session Session) ([]string, error) {
	return all(s, func(name *string) []any { return []any{name} },
		"SELECT ?1 UNION ALL SELECT name FROM aliases WHERE session = ?1 AND name != ''", session.Name)
}

// Filter picks sessions that have calls. Its zero value picks all of them.
type Filter struct {
	Since, Before time.Time // These bound the last call.
	Word          string    // The summary holds it, in any case, or else the session is among Names.
	Names         []string
	Limit         int
}

// List returns the sessions that the filter picks, newest first, and how many there are without its limit.
func (s *Store) List(f Filter) (list []Session, total int, err error) {
	where, args := "WHERE calls > 0", []any{}
	if !f.Since.IsZero() {
		where, args = where+" AND last_call >= ?", append(args, f.Since.UnixMilli())
	}
	if !f.Before.IsZero() {
		where, args = where+" AND last_call < ?", append(args, f.Before.UnixMilli())
	}
	if f.Word != "" {
		where += " AND (summary GLOB ? OR name IN (SELECT value FROM json_each(?)))"
		args = append(args, Containing(f.Word), asJSON{f.Names})
	}
	if f.Limit == 0 {
		f.Limit = -1
	}
	list, err = s.sessions(where+" ORDER BY last_call DESC, id DESC LIMIT ?", append(args, f.Limit)...)
	if total = len(list); err == nil && total == f.Limit && total > 1 {
		err = s.get("SELECT count(*) FROM sessions "+where, args, &total)
	}
	return list, total, err
}

// Containing returns a GLOB pattern for text that holds word in any case. LIKE would fold only ASCII letters.
func Containing(word string) string {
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

// WithPrefix returns up to limit sessions whose names start with prefix.
func (s *Store) WithPrefix(prefix string, limit int) ([]Session, error) {
	return s.sessions("WHERE name >= ? AND name < ? ORDER BY name DESC LIMIT ?", prefix, prefix+"\xff", limit)
}

// Idle returns up to limit sessions, newest first, that have calls in no receipt and none stored since that time.
func (s *Store) Idle(since time.Time, limit int) ([]Session, error) {
	return s.sessions("WHERE idle_since < ? ORDER BY idle_since DESC LIMIT ?", since.UnixMilli(), limit)
}

// MarkWrapped takes the session off the list of idle ones, unless it has got further calls.
func (s *Store) MarkWrapped(session Session) error {
	return s.exec("UPDATE sessions SET idle_since = NULL WHERE id = ? AND calls = ? AND idle_since IS NOT NULL",
		session.ID, session.Calls)
}

// Delete removes all that is stored of the sessions.
func (s *Store) Delete(sessions []Session) error {
	return s.Update(func() error {
		if err := s.exec("PRAGMA secure_delete = ON"); err != nil { // Compact needs room that the disk may lack.
			return err
		}
		for _, session := range sessions {
			for _, table := range []string{"calls", "starts", "events", "receipts"} {
				if err := s.exec("DELETE FROM "+table+" WHERE session = ?", session.ID); err != nil {
					return err
				}
			}
			err := s.exec("DELETE FROM aliases WHERE session = ?; DELETE FROM sessions WHERE id = ?", session.Name,
				session.ID)
			if err := errors.Join(err, os.RemoveAll(s.DamagedDir(session.Name))); err != nil {
				return err
			}
		}
		return nil
	})
}
