package sentinel

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/fleet"
	"hermes-tools/cost-sentinel/internal/ledger"
)

const joinTimeout = 30 * time.Second

// Joined is what joining took from the database.
type Joined struct{ TookBudget, TookZone bool }

// Join makes the install share the budget and the totals in a database, and sends its history.
// The machine gets the name that it had there, else the one wanted.
func (s *Sentinel) Join(url, wanted string, now time.Time) (joined Joined, err error) {
	m, err := fleet.ReadMembership(membershipPath(s.Home))
	if err != nil {
		return joined, err
	}
	// The id is on disk before the database hears of it, or a failed join would leave its name taken.
	if err := m.Write(membershipPath(s.Home)); err != nil {
		return joined, err
	}
	client := &fleet.Client{}
	if client.Membership, err = m.At(url); err != nil {
		return joined, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), joinTimeout)
	defer cancel()
	var reply fleet.Reply
	if err = client.Register(ctx, wanted, budget.Seconds(now)); err == nil {
		reply, err = client.Exchange(ctx, fleet.News{})
	}
	if err != nil {
		return joined, fmt.Errorf("cannot join %s: %w", client.Database(), err)
	}
	err = s.Ledger.Update(func(tx *ledger.Tx) {
		forgetFleet(tx)
		joined = s.mergeSettings(tx, reply.Changes, reply.Joined)
		s.storeReply(tx, fleet.News{}, fleet.Reply{Revision: reply.Revision, Pushed: reply.Pushed, Totals: reply.Totals})
		tx.Fail(client.Write(membershipPath(s.Home)))
	})
	if err == nil {
		s.membership = time.Time{}
		if err = s.followMembership(); err == nil {
			s.sync()
		}
	}
	return joined, err
}

// mergeSettings takes the database's budget, zone and prices where it has them, and offers it ours
// where it has not.
func (s *Sentinel) mergeSettings(tx *ledger.Tx, history []budget.Change, since float64) (joined Joined) {
	theirs, ours := map[string]string{}, maps.Clone(tx.Settings)
	for _, c := range history {
		first := tx.Note(c, false)
		if c.Key != budget.KeyReset {
			c.ApplyTo(func(key, value string) { theirs[key] = value })
		} else if first && resetsAllSince(c, since) {
			tx.Apply(c)
		}
	}
	has := func(key string) bool { _, found := theirs[key]; return found }
	joined = Joined{TookBudget: slices.ContainsFunc(budget.Keys(), has), TookZone: has(budget.KeyZone)}
	if !joined.TookZone && ours[budget.KeyZone] == unnamedZone {
		tx.Fail(budget.Invalid("this machine's time zone has no name that others could use; give it one with `cost-sentinel timezone ZONE`"))
	}
	both := maps.Clone(ours)
	maps.Copy(both, theirs)
	// In this order the mode comes before a `resume today`, which it would end.
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if !budget.Chosen(key) {
			continue
		}
		if has(key) || joined.TookBudget && slices.Contains(budget.Keys(), key) {
			tx.Apply(budget.Change{Key: key, Value: theirs[key]})
		} else if ours[key] != "" {
			tx.Note(tx.NewChange(key, ours[key]), true)
		}
	}
	return joined
}

// resetsAllSince reports whether another machine's reset covers the calls of one that joined at a time.
func resetsAllSince(reset budget.Change, joined float64) bool {
	return reset.Seconds > joined && budget.ParseReset(reset.Value).Profile == ""
}

func forgetFleet(tx *ledger.Tx) {
	tx.ForgetMachines()
	for _, key := range []string{keyPushed, keyPulled, keySynced} {
		tx.Set(key, "")
	}
	for _, c := range tx.Unsent() {
		tx.Sent(c)
	}
}

// Leave makes the install count by itself again, under the budget that it has now. Its calls stay
// in the database, and the password is forgotten. It returns the state that it left, or nil.
func (s *Sentinel) Leave() (left *FleetState, err error) {
	if s.link == nil {
		_, err := fleet.ReadMembership(membershipPath(s.Home))
		return nil, err
	}
	m := s.link.client.Membership
	err = s.Ledger.Update(func(tx *ledger.Tx) {
		left = s.Fleet(tx)
		forgetFleet(tx)
		tx.Fail(fleet.Membership{Version: m.Version, ID: m.ID}.Write(membershipPath(s.Home)))
	})
	return left, err
}
