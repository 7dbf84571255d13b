package store

import "hermes-tools/zambo-receipts/internal/aer1"

// Alias is another Hermes id for the session that Parent names.
type Alias struct {
	Name, Parent string
	Subagent     bool // Subagent means that a subagent makes the calls under this id.
	Task         bool // Task means that this is a task id, which lasts for one turn.
}

// hashName returns the form in which release 0.1.0 used a Hermes id as the name of a folder.
func hashName(name string) string { return aer1.Hash([]byte(name))[:32] }

// Resolve returns the session to which the calls under a Hermes id go, and whether the id is a subagent's.
// A session that is not stored yet has only its Name.
func (s *Store) Resolve(name string) (session Session, subagent bool, err error) {
	session.Name = name
	err = s.get("SELECT session, subagent FROM aliases WHERE hash = ?", []any{hashName(name)}, &session.Name, &subagent)
	if err == nil {
		err = s.get(selectSessions+"WHERE name = ?", []any{session.Name}, session.fields()...)
	}
	return session, subagent, err
}

// AddAlias makes the calls under an id go where its parent's go. It does nothing if the id is already in use.
func (s *Store) AddAlias(a Alias) error {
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
	a.Parent, a.Subagent = parent.Name, a.Subagent || subagent
	if err := s.insertAlias(hashName(a.Name), a); err != nil {
		return err
	}
	// The aliases that led to this id now lead past it, so that Resolve never needs a second step.
	return s.exec("UPDATE aliases SET session = ?, subagent = subagent OR ? WHERE session = ?",
		a.Parent, a.Subagent, a.Name)
}

func (s *Store) insertAlias(hash string, a Alias) error {
	return s.exec("INSERT OR IGNORE INTO aliases VALUES (?, ?, ?, ?, ?)", hash, a.Name, a.Parent, a.Subagent, a.Task)
}

// DeleteTaskAlias deletes the alias of a turn that has ended.
func (s *Store) DeleteTaskAlias(name string) error {
	return s.exec("DELETE FROM aliases WHERE hash = ? AND task", hashName(name))
}

// HermesIDs returns the ids of each session, by its name: that name, then its ids after compaction, the latest first,
// and then those of its subagents. It lacks the aliases of release 0.1.0, which kept no names.
func (s *Store) HermesIDs(sessions ...Session) (map[string][]string, error) {
	aliases, err := all(s, func(a *Alias) []any { return []any{&a.Name, &a.Parent} }, `SELECT name, session FROM aliases
		WHERE session IN (SELECT value FROM json_each(?)) AND name != '' ORDER BY subagent, name DESC`,
		asJSON{names(sessions)})
	ids := make(map[string][]string, len(sessions))
	for _, session := range sessions {
		ids[session.Name] = []string{session.Name}
	}
	for _, alias := range aliases {
		ids[alias.Parent] = append(ids[alias.Parent], alias.Name)
	}
	return ids, err
}
