// Package journal keeps the private log: one append-only AER-1 chain of tool calls for each session.
package journal

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/disk"
)

// Store is one profile's data folder. Nothing is made in it until something is stored.
type Store struct {
	Dir string
}

// Path returns the path of a file in the store.
func (s Store) Path(name ...string) string {
	return filepath.Join(s.Dir, filepath.Join(name...))
}

// noSession is the id under which calls without a session are kept.
const noSession = "default"

// Session is the folder of one session, which need not exist.
type Session struct {
	Store Store
	name  string // of the folder: a hash, so that any id is safe in a path
}

const nameLength = 32

func (s Store) folder(id string) Session {
	return Session{s, aer1.Hash([]byte(id))[:nameLength]}
}

// Path returns the path of a file in the session's folder.
func (s Session) Path(name string) string { return s.Store.Path("sessions", s.name, name) }

// Lock guards the session's files other than the log, so that slow work never delays a call.
func (s Session) Lock() (unlock func(), err error) { return disk.Lock(s.Path("state.lock")) }

// A Mark names a folder that lists the sessions with some work left, so that finding work never
// visits finished sessions. A session is marked before the work is stored and unmarked after it is done.
type Mark string

// The marks.
const (
	Unwrapped   Mark = "unwrapped"   // has calls that no receipt holds
	Unsent      Mark = "unsent"      // has calls in the outbox
	Unpublished Mark = "unpublished" // has a receipt in the outbox
	anySession  Mark = "sessions"
)

// Mark lists the session under mark.
func (s Session) Mark(mark Mark) error { return disk.Touch(s.Store.Path(string(mark), s.name)) }

// Unmark takes the session off mark's list.
func (s Session) Unmark(mark Mark) error {
	if err := os.Remove(s.Store.Path(string(mark), s.name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Sessions returns the sessions listed under mark.
func (s Store) Sessions(mark Mark) ([]Session, error) {
	entries, err := os.ReadDir(s.Path(string(mark)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var sessions []Session
	for _, entry := range entries {
		if len(entry.Name()) == nameLength {
			sessions = append(sessions, Session{s, entry.Name()})
		}
	}
	return sessions, err
}

// latestFile names the session of the latest call. Its modification time is that of the latest event.
const latestFile = "latest"

func (s Session) setLatest() error {
	file, err := disk.Open(s.Store.Path(latestFile))
	if err != nil {
		return err
	}
	_, err = file.WriteString(s.name) // always the same length, so no reader sees it empty
	return errors.Join(err, file.Close())
}

// Latest returns the session of the latest call.
func (s Store) Latest() Session {
	if name, _ := os.ReadFile(s.Path(latestFile)); len(name) == nameLength {
		return Session{s, string(name)}
	}
	return s.folder(noSession)
}

// NoteEvent records that an event came now.
func (s Store) NoteEvent() error {
	if err := disk.Touch(s.Path(latestFile)); err != nil {
		return err
	}
	return os.Chtimes(s.Path(latestFile), time.Time{}, time.Now())
}

// LastEvent returns when the latest event came, or the zero time.
func (s Store) LastEvent() time.Time { return modified(s.Path(latestFile)) }

// LastCall returns when the session's latest call was stored, or the zero time.
func (s Session) LastCall() time.Time { return modified(s.Path(logFile)) }

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// NewestFirst returns the sessions that have a log.
func (s Store) NewestFirst() ([]Session, error) {
	type dated struct {
		Session
		at time.Time
	}
	sessions, err := s.Sessions(anySession)
	all := make([]dated, 0, len(sessions))
	for _, session := range sessions {
		if at := session.LastCall(); !at.IsZero() {
			all = append(all, dated{session, at})
		}
	}
	slices.SortFunc(all, func(a, b dated) int { return cmp.Or(b.at.Compare(a.at), cmp.Compare(a.name, b.name)) })
	sessions = sessions[:len(all)]
	for i, session := range all {
		sessions[i] = session.Session
	}
	return sessions, err
}
