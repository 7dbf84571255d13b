package fleet

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/jsonfile"
	"hermes-tools/cost-sentinel/internal/ledger"
)

// Joined says what a machine took from the database when it joined.
type Joined struct {
	TookBudget, TookZone bool
	Before, Budget       budget.Budget // These are the machine's budget before it joined, and after.
}

// Join makes the machine share the budget and the totals in a database, and sends its calls.
// The machine gets the name that it had there, else the one wanted, with a number if that is taken.
func (f *Fleet) Join(url, wanted string) (joined Joined, err error) {
	m, err := readMembership(f.path)
	if err != nil {
		return joined, err
	}
	// The id is on disk before the database hears of it, or a failed join would leave its name taken.
	m.ID = cmp.Or(m.ID, rand.Text())
	if err := jsonfile.Write(f.path, m); err != nil {
		return joined, err
	}
	m.Machine = wanted
	db := database{ctx: f.db.ctx}
	defer db.close()
	if db.member, err = m.at(url); err != nil {
		return joined, err
	}
	rep, err := db.exchange(request{})
	if err != nil {
		return joined, fmt.Errorf("cannot join %s: %w", db.member.address(), explain(err))
	}
	db.member.Machine = rep.Machine
	err = f.ledger.Update(func(tx *ledger.Tx) {
		forget(tx)
		joined = offerSettings(tx, settingsAfter(rep.Log))
		store(tx, request{}, rep)
		joined.Budget = tx.Budget()
		if tx.Err() == nil {
			tx.Fail(jsonfile.Write(f.path, db.member))
		}
	})
	f.state.Store(&State{}) // Any failure was that of the former database.
	f.Sync()
	return joined, err
}

// offerSettings queues this machine's budget for sending if the database has none, and likewise its time zone and
// each price. theirs is the database's settings.
func offerSettings(tx *ledger.Tx, theirs map[string]string) Joined {
	isBudget := func(key string) bool { return key != budget.KeyZone && !strings.HasPrefix(key, budget.KeyPrice) }
	joined := Joined{
		TookBudget: slices.ContainsFunc(slices.Collect(maps.Keys(theirs)), isBudget),
		TookZone:   theirs[budget.KeyZone] != "",
		Before:     tx.Budget(),
	}
	if !joined.TookZone && tx.Now.Location() == time.Local {
		tx.Fail(budget.Invalid("this machine's time zone has no name that others could use; " +
			"give it one with `cost-sentinel timezone ZONE`"))
	}
	// A mode ends both kinds of `resume`, and an allowance ends `resume today`, so those two go last.
	last := []string{budget.KeyAllowances, budget.KeyResumed}
	byOrder := func(a, b string) int { return slices.Index(last, a) - slices.Index(last, b) }
	for _, key := range slices.SortedFunc(maps.Keys(tx.Settings), byOrder) {
		if _, found := theirs[key]; found || !budget.IsUserSetting(key) {
			continue
		}
		if joined.TookBudget && isBudget(key) {
			tx.Set(key, "")
		} else {
			tx.LogChange(key, tx.Settings[key])
		}
	}
	return joined
}

// Leave makes the machine count by itself again, under the budget that it has now. Its calls stay in the
// database, and the password is forgotten.
func (f *Fleet) Leave() error {
	m, err := readMembership(f.path)
	if m.URL == "" {
		return err
	}
	return f.ledger.Update(func(tx *ledger.Tx) {
		forget(tx)
		tx.Fail(jsonfile.Write(f.path, membership{Version: m.Version, ID: m.ID}))
	})
}

// forget deletes from the ledger all that it knows of a database.
func forget(tx *ledger.Tx) {
	tx.ForgetRemoteTotals()
	tx.ForgetSharedLog()
	for _, key := range []string{keyPushed, keyRevision, keyChecksum, keySynced} {
		tx.Set(key, "")
	}
}
