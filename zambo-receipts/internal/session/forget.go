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
	Pages    []string `json:"public_pages"`   // Pages holds the links of the pages that stay public.
	Entries  int      `json:"public_entries"` // Entries counts the single calls that stay public.
	Error    string   `json:"error,omitzero"` // Error is set if the sessions are deleted but traces may be left.
}

// errForgetInSession keeps an agent from erasing the record of its own work.
var errForgetInSession = onlyInOwnShell("deletes sessions")

// Forget deletes all that is stored of the session whose id a person typed.
func (p *Profile) Forget(name string) (Forgotten, error) {
	if p.own != "" {
		return Forgotten{}, errForgetInSession
	}
	session, err := p.find(name)
	switch {
	case disk.Exists(p.store.DamagedDir(name)): // A session that could not be migrated has only that folder.
	case err != nil:
		return Forgotten{}, err
	case session.ID == 0:
		return Forgotten{}, noSuchSession(name)
	}
	return p.forget([]store.Session{session})
}

// ForgetBefore deletes all that is stored of the sessions whose last call came before the given time.
func (p *Profile) ForgetBefore(before time.Time) (Forgotten, error) {
	if p.own != "" {
		return Forgotten{}, errForgetInSession
	}
	sessions, err := p.store.Sessions(store.Filter{Before: before})
	if err != nil || !p.hasData() {
		return Forgotten{}, err
	}
	return p.forget(sessions)
}

func (p *Profile) forget(sessions []store.Session) (done Forgotten, err error) {
	unlock, err := disk.Lock(p.store.Path(store.SenderLock)) // A sender may hold some of their calls in memory.
	if err != nil {
		return done, err
	}
	defer unlock()
	receipts, receiptsErr := p.store.ReceiptsBySession(sessions)
	ids, idsErr := p.store.HermesIDs(sessions...)
	if err := cmp.Or(receiptsErr, idsErr); err != nil {
		return done, err
	}
	jobIDs, hermesIDs := map[string]bool{}, map[string]bool{}
	for _, session := range sessions {
		if err := os.RemoveAll(p.store.DamagedDir(session.Name)); err != nil {
			return done, err
		}
		jobIDs[session.JobID] = true
		for _, id := range ids[session.Name] {
			hermesIDs[id] = true
		}
		done.Sessions = append(done.Sessions, session.Name)
		done.Pages = append(done.Pages, receipts[session.ID].Links()...)
		done.Entries += session.Sent
	}
	// The files go before the rows, because only the rows could lead a second try to them.
	if err := errors.Join(p.removeReceiptFiles(jobIDs), p.removeKeptEvents(hermesIDs)); err != nil {
		return done, err
	}
	if err := p.store.Delete(sessions); err != nil {
		return done, err
	}
	if err := p.store.Compact(); err != nil {
		done.Error = fmt.Sprintf("traces may be left in the database's files until another `forget` succeeds, "+
			"for which `--before 2000-01-01` will do: %v", err)
	}
	return done, nil
}

// removeReceiptFiles removes the jobs' files, and any drafts that a crash has left, whose names start with a dot.
func (p *Profile) removeReceiptFiles(jobs map[string]bool) (err error) {
	files, _ := os.ReadDir(p.store.Path(receiptsDir))
	for _, file := range files {
		if job, _, _ := strings.Cut(file.Name(), "."); job == "" || jobs[job] {
			err = errors.Join(err, os.Remove(p.store.Path(receiptsDir, file.Name())))
		}
	}
	return err
}

// removeKeptEvents removes the sessions' lines from the Python plugin's old outbox, and from the events that were set
// aside. Those need not be valid JSON, so a line counts as a session's if it has a member that names the session.
func (p *Profile) removeKeptEvents(ids map[string]bool) error {
	sessionMember := regexp.MustCompile(`"(?:session_key|session_id|Session)":\s*"([^"]*)"`)
	isForgotten := func(line []byte) bool {
		matches := sessionMember.FindAllSubmatch(line, -1)
		return slices.ContainsFunc(matches, func(groups [][]byte) bool { return ids[string(groups[1])] })
	}
	data := os.DirFS(p.store.Path())
	outboxes, _ := fs.Glob(data, takenOverPrefix+"*")
	setAside, _ := fs.Glob(data, "pending/set-aside/*")
	for _, name := range slices.Concat(outboxes, setAside) {
		path := p.store.Path(name)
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
