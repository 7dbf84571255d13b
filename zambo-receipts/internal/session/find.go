package session

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/store"
)

// Errors of finding a session.
var (
	ErrNoCalls   = errors.New("no tool calls are recorded for this session")
	ErrNoSession = errors.New("no such session")
	ErrAmbiguous = errors.New("say which session")
)

// Ref says which session is meant. Its zero value means the one with the latest call.
type Ref struct {
	Typed string // A person typed this id, and may have left out its end.
	Own   string // This is the exact id of the session from which the question comes.
}

// Typed refers to a session by what a person typed. An empty id means the calls that had no session.
func Typed(id string) Ref { return Ref{Typed: cmp.Or(id, noSession)} }

const maxCandidates = 10

// find returns the session that is meant. Unless its id was typed, it may have no calls.
func (p *Profile) find(ref Ref) (store.Session, error) {
	if ref == (Ref{}) {
		latest, _, err := p.Store.List(store.Filter{Limit: 1})
		if len(latest) == 0 {
			return store.Session{Name: noSession}, err
		}
		return latest[0], nil
	}
	session, _, err := p.Store.Resolve(cmp.Or(ref.Own, ref.Typed))
	if err != nil || session.ID != 0 || ref.Own != "" || ref.Typed == noSession {
		return session, err
	}
	name := cmp.Or(strings.TrimSpace(ref.Typed), noSession)
	if dir := p.Store.DamagedDir(name); disk.Exists(dir) {
		return session, fmt.Errorf("session %s could not be migrated; its files and the reason are in %s", name, dir)
	}
	switch matches, err := p.Store.WithPrefix(name, maxCandidates); {
	case err != nil:
		return session, err
	case len(matches) == 0:
		return session, fmt.Errorf("%w: %s", ErrNoSession, name)
	case len(matches) > 1:
		return session, p.ambiguous("several start with "+name, matches)
	default:
		return matches[0], nil
	}
}

// findToSign is find, but it does not guess between sessions that were active in the last hour.
func (p *Profile) findToSign(ref Ref) (store.Session, error) {
	if ref == (Ref{}) {
		recent, _, err := p.Store.List(store.Filter{Since: time.Now().Add(-time.Hour), Limit: maxCandidates})
		if err != nil || len(recent) > 1 {
			return store.Session{}, cmp.Or(err, p.ambiguous("several had calls in the last hour", recent))
		}
	}
	return p.find(ref)
}

func (p *Profile) ambiguous(why string, candidates []store.Session) error {
	var list strings.Builder
	for _, s := range candidates {
		title, _ := p.History.Describe(s.Name)
		line := fmt.Sprintf("%s  %s  %s", s.Name, s.LastCall.Local().Format("2006-01-02 15:04"), title)
		list.WriteString("\n  " + strings.Join(strings.Fields(line), " "))
	}
	return fmt.Errorf("%w, since %s:%s", ErrAmbiguous, why, &list)
}
