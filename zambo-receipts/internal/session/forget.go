package session

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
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
	Error    string   `json:"error,omitzero"` // The sessions are deleted, but traces of them may be left.
}

// Forget deletes all that is stored of one session.
func (p *Profile) Forget(name string) (Forgotten, error) {
	session, err := p.find(Typed(name))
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
	if err != nil || !disk.Exists(p.Store.Path()) {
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
	jobs, ids := map[string]bool{}, map[string]bool{}
	for _, session := range sessions {
		receipts, receiptsErr := p.Store.Receipts(session)
		names, namesErr := p.Store.HermesIDs(session)
		if err := cmp.Or(receiptsErr, namesErr); err != nil {
			return done, err
		}
		jobs[session.JobID] = true
		for _, name := range names {
			ids[name] = true
		}
		done.Sessions, done.Pages = append(done.Sessions, session.Name), append(done.Pages, links(receipts)...)
		done.Entries += session.Sent
	}
	// The files go first, because only the database can lead a second try to them.
	if err := errors.Join(p.removeReceiptFiles(jobs), p.removeKeptEvents(ids)); err != nil {
		return done, err
	}
	if err := p.Store.Delete(sessions); err != nil {
		return done, err
	}
	if err := p.Store.Compact(); err != nil {
		done.Error = fmt.Sprintf("traces may be left in the database's files until another `forget` succeeds, "+
			"for which `--before 2000-01-01` will do: %v", err)
	}
	return done, nil
}

// removeReceiptFiles also removes the drafts that a crash has left, whose names start with a dot.
func (p *Profile) removeReceiptFiles(jobs map[string]bool) (err error) {
	files, _ := os.ReadDir(p.Store.Path(receiptsDir))
	for _, file := range files {
		if job, _, _ := strings.Cut(file.Name(), "."); job == "" || jobs[job] {
			err = errors.Join(err, os.Remove(p.Store.Path(receiptsDir, file.Name())))
		}
	}
	return err
}

// removeKeptEvents takes the sessions' lines out of the Python plugin's outbox and the events that were set aside.
// Those need not be valid JSON, so a line counts as a session's if it names that session as they do.
func (p *Profile) removeKeptEvents(ids map[string]bool) error {
	naming := regexp.MustCompile(`"(?:session_key|session_id|Session)":\s*"([^"]*)"`)
	isForgotten := func(line []byte) bool {
		return slices.ContainsFunc(naming.FindAllSubmatch(line, -1), func(m [][]byte) bool { return ids[string(m[1])] })
	}
	data := os.DirFS(p.Store.Path())
	outboxes, _ := fs.Glob(data, takenOverPrefix+"*")
	setAside, _ := fs.Glob(data, "pending/set-aside/*")
	for _, name := range slices.Concat(outboxes, setAside) {
		path := p.Store.Path(name)
		content, err := os.ReadFile(path)
		kept := bytes.Join(slices.DeleteFunc(slices.Collect(bytes.Lines(content)), isForgotten), nil)
		if len(kept) == 0 && len(content) > 0 {
			err = errors.Join(os.Remove(path), os.RemoveAll(path+".reason"))
		} else if len(kept) < len(content) {
			err = disk.Write(path, kept)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
