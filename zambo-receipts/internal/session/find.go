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

// Latest is the id to give when nobody has named a session. It means the caller's own session if there is one, and
// otherwise the session with the latest call.
const Latest = ""

// noCalls returns the error for a session that was found but has no calls.
func (p *Profile) noCalls(id string) error {
	if id == Latest && p.own == "" {
		return Hinted{errors.New("no tool calls are recorded yet"), "`" + Plugin + " status` says if the plugin is on"}
	}
	return errors.New("no tool calls are recorded for this session")
}

// onlyInOwnShell returns the error for something that a person may do, but a model may not.
func onlyInOwnShell(what string) error {
	return fmt.Errorf("only a person %s: run this in your own shell, not through Hermes", what)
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

// find returns the session whose id is or starts with the given one. The caller's own session and DefaultSession are
// returned even if they are not stored.
func (p *Profile) find(id string) (store.Session, error) {
	if p.own != "" {
		return p.findOwn(id)
	}
	if id == Latest {
		latest, err := p.store.Sessions(store.Filter{Limit: 1})
		if len(latest) == 0 {
			return store.Session{Name: DefaultSession}, err
		}
		return latest[0], nil
	}
	session, _, err := p.resolve(id, false)
	if err != nil || session.ID != 0 || id == DefaultSession {
		return session, err
	}
	name := cmp.Or(strings.TrimSpace(id), DefaultSession)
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

// findOwn is find for a caller inside a session. It refuses any other id, without saying if there is such a session.
func (p *Profile) findOwn(id string) (store.Session, error) {
	session, _, err := p.resolve(p.own, false)
	if err == nil && !strings.HasPrefix(p.own, id) && !strings.HasPrefix(session.Name, id) {
		err = onlyInOwnShell("can name another session")
	}
	return session, err
}

// findToSign is find, but it does not guess between sessions that were active in the last hour.
func (p *Profile) findToSign(id string) (store.Session, error) {
	if id == Latest && p.own == "" {
		recent, err := p.store.Sessions(store.Filter{Since: time.Now().Add(-time.Hour), Limit: maxCandidates})
		if err != nil || len(recent) > 1 {
			return store.Session{}, cmp.Or(err, p.ambiguous("several had calls in the last hour", recent))
		}
	}
	return p.findWithCalls(id)
}

// findWithCalls is find, but it fails for a session that has no calls.
func (p *Profile) findWithCalls(id string) (store.Session, error) {
	session, err := p.find(id)
	if err == nil && session.Calls == 0 {
		err = p.noCalls(id)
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
