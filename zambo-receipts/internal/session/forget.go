package session

import (
	"errors"
	"os"
	"strings"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/store"
)

// Forgotten is what was deleted, and what could not be.
type Forgotten struct {
	Sessions []string `json:"sessions"`
	Pages    []string `json:"public_pages"`   // These stay public.
	Entries  int      `json:"public_entries"` // So do this many single journal entries.
}

// Forget deletes all that is stored of one session.
func (p *Profile) Forget(name string) (Forgotten, error) {
	session, err := p.Find(Ref{Name: name, Typed: true})
	if disk.Exists(p.Store.DamagedDir(name)) {
		err = nil
	} else if err == nil && session.ID == 0 {
		err = ErrNoSession
	}
	if err != nil {
		return Forgotten{}, err
	}
	return p.forget([]store.Session{session})
}

// ForgetBefore deletes all that is stored of the sessions whose last call came before a time.
func (p *Profile) ForgetBefore(before time.Time) (Forgotten, error) {
	sessions, _, err := p.Store.List(store.Filter{Before: before})
	if err != nil || len(sessions) == 0 {
		return Forgotten{}, err
	}
	return p.forget(sessions)
}

func (p *Profile) forget(sessions []store.Session) (done Forgotten, err error) {
	unlock, err := disk.Lock(p.Store.Path(store.SenderLock)) // A sender may hold some of their calls.
	if err != nil {
		return done, err
	}
	defer unlock()
	jobs := map[string]bool{"": true} // That is the draft of a file, left by a crash.
	for _, session := range sessions {
		receipts, err := p.Store.Receipts(session)
		if err != nil {
			return done, err
		}
		jobs[session.JobID] = true
		done.Sessions, done.Pages = append(done.Sessions, session.Name), append(done.Pages, links(receipts)...)
		done.Entries += session.Sent
	}
	files, _ := os.ReadDir(p.Store.Path(receiptsDir))
	for _, file := range files {
		if job, _, _ := strings.Cut(file.Name(), "."); jobs[job] {
			err = errors.Join(err, os.Remove(p.Store.Path(receiptsDir, file.Name())))
		}
	}
	if err != nil {
		return done, err
	}
	return done, p.Store.Delete(sessions)
}
