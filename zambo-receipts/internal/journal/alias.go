package journal

import (
	"cmp"
	"fmt"

	"hermes-tools/zambo-receipts/internal/disk"
)

// An alias sends one id's calls to another session: a subagent's to its parent, and those after
// compaction to the session as it began.
type alias struct {
	disk.Versioned
	Session  string `json:"session"`
	Subagent bool   `json:"subagent"`
}

const aliasFile = "alias.json"

// Target is where the calls of some session id go.
type Target struct {
	Session
	ID       string // of that session
	Subagent bool   // the id was a subagent's, whose end is not the session's
}

// Resolve follows aliases from a Hermes session id.
func (s Store) Resolve(id string) (Target, error) {
	target := Target{ID: cmp.Or(id, noSession)}
	for range 100 {
		target.Session = s.folder(target.ID)
		var next alias
		if err := disk.Load(target.Path(aliasFile), &next); err != nil || next.Session == "" {
			return target, err
		}
		target.ID, target.Subagent = next.Session, target.Subagent || next.Subagent
	}
	return target, fmt.Errorf("%s is damaged: the aliases form a loop", target.Path(aliasFile))
}

// Link sends id's calls from now on to where parent's go. An id that has calls or an alias keeps them.
func (s Store) Link(id, parent string, subagent bool) error {
	if id == "" || parent == "" || id == parent {
		return nil
	}
	own := s.folder(id)
	if disk.Exists(own.Path(aliasFile)) || disk.Exists(own.Path(logFile)) {
		return nil
	}
	target, err := s.Resolve(parent)
	if err != nil || target.Session == own {
		return err
	}
	return disk.Save(own.Path(aliasFile), &alias{Session: target.ID, Subagent: subagent || target.Subagent})
}
