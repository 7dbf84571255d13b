package session

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/store"
)

// Ref says which session is meant. Its zero value means the one with the latest call.
type Ref struct {
	Typed string // Typed is an id that a person typed, perhaps without its end.
	// Own is the exact id of the session from which the question comes. The answer must say nothing of any other.
	Own string
}

// Typed returns the Ref for an id that a person typed. An empty id means the calls that had no session.
func Typed(id string) Ref { return Ref{Typed: cmp.Or(id, defaultSession)} }

// noCalls returns the error for a session that was found but has no calls.
func (ref Ref) noCalls() error {
	if ref == (Ref{}) {
		return Hinted{errors.New("no tool calls are recorded yet"), "`" + Plugin + " status` says if the plugin is on"}
	}
	return errors.New("no tool calls are recorded for this session")
}

func noSuchSession(name string) error {
	return Hinted{fmt.Errorf("no such session: %s", name), "`" + Plugin + " list` shows the sessions"}
}

// resolve is Store.Resolve, but it also knows an id that a session got at compaction, which Hermes 0.20.3 reports to
// no hook. With remember, it stores such an id as an alias.
func (p *Profile) resolve(name string, remember bool) (session store.Session, subagent bool, err error) {
	session, subagent, err = p.store.Resolve(name)
	if err != nil || session.ID != 0 {
		return session, subagent, err
	}
	for _, earlier := range p.history.EarlierIDs(session.Name) {
		parent, isSubagent, err := p.store.Resolve(earlier)
		if err == nil && parent.ID != 0 && remember {
			err = p.store.AddAlias(store.Alias{Name: session.Name, Parent: earlier})
		}
		if err != nil || parent.ID != 0 {
			return parent, subagent || isSubagent, err
		}
	}
	return session, subagent, nil
}

const maxCandidates = 10

// find returns the session that is meant. Unless its id was typed, it may be one that is not stored.
func (p *Profile) find(ref Ref) (store.Session, error) {
	if ref == (Ref{}) {
		latest, err := p.store.Sessions(store.Filter{Limit: 1})
		if len(latest) == 0 {
			return store.Session{Name: defaultSession}, err
		}
		return latest[0], nil
	}
	session, _, err := p.resolve(cmp.Or(ref.Own, ref.Typed), false)
	if err != nil || session.ID != 0 || ref.Own != "" || ref.Typed == defaultSession {
		return session, err
	}
	name := cmp.Or(strings.TrimSpace(ref.Typed), defaultSession)
	if dir := p.store.DamagedDir(name); disk.Exists(dir) {
		return session, fmt.Errorf("session %s could not be migrated; its files and the reason are in %s", name, dir)
	}
	switch matches, err := p.store.Sessions(store.Filter{Prefix: name, Limit: maxCandidates}); {
	case err != nil:
		return session, err
	case len(matches) == 0:
		return session, noSuchSession(name)
	case len(matches) > 1:
		return session, p.ambiguous("several start with "+name, matches)
	default:
		return matches[0], nil
	}
}

// findToSign is find, but it does not guess between sessions that were active in the last hour.
func (p *Profile) findToSign(ref Ref) (store.Session, error) {
	if ref == (Ref{}) {
		recent, err := p.store.Sessions(store.Filter{Since: time.Now().Add(-time.Hour), Limit: maxCandidates})
		if err != nil || len(recent) > 1 {
			return store.Session{}, cmp.Or(err, p.ambiguous("several had calls in the last hour", recent))
		}
	}
	return p.findWithCalls(ref)
}

// findWithCalls is find, but it fails for a session that has no calls.
func (p *Profile) findWithCalls(ref Ref) (store.Session, error) {
	session, err := p.find(ref)
	if err == nil && session.Calls == 0 {
		err = ref.noCalls()
	}
	return session, err
}

func (p *Profile) ambiguous(reason string, candidates []store.Session) error {
	ids, _ := p.store.HermesIDs(candidates...) // At worst, some titles are missing.
	message, descriptions := "say which session, since "+reason+":", p.history.Describe(ids)
	for _, s := range candidates {
		message += "\n  " + display.OneLine(s.Name+" "+display.Time(s.LastCall)+" "+descriptions[s.Name].Title, 400)
	}
	return Hinted{errors.New(message), "name the session by enough of its id to tell it from the others"}
}
