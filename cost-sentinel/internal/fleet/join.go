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
	"hermes-tools/cost-sentinel/internal/ledger"
)

// Joined says what a machine took from the database when it joined.
type Joined struct{ TookBudget, TookZone bool }

// Join makes the machine share the budget and the totals in a database, and sends its calls.
// The machine gets the name that it had there, else the one wanted, with a number if that is taken.
func (f *Fleet) Join(url, wanted string) (joined Joined, err error) {
	m, err := readMembership(f.path)
	if err != nil {
		return joined, err
	}
	// The id is on disk before the database hears of it, or a failed join would leave its name taken.
	m.ID = cmp.Or(m.ID, rand.Text())
	if err := m.write(f.path); err != nil {
		return joined, err
	}
	m.Machine = wanted
	var db database
	defer db.close()
	if db.member, err = m.at(url); err != nil {
		return joined, err
	}
	var rep reply
	if err = db.migrate(f.ctx); err == nil {
		rep, err = db.exchange(f.ctx, request{})
	}
	if err != nil {
		return joined, fmt.Errorf("cannot join %s: %w", db.member.address(), explain(err))
	}
	db.member.Machine = rep.Machine
	err = f.ledger.Update(func(tx *ledger.Tx) {
		forget(tx)
		joined = offerSettings(tx, settingsAfter(rep.Log))
		if store(tx, request{}, rep); tx.Err() == nil {
			tx.Fail(db.member.write(f.path))
		}
	})
	if err == nil && f.exchange().more {
		f.Sync()
	}
	return joined, err
}

// offerSettings has this machine's budget sent if the database has none, and likewise its zone and each price.
func offerSettings(tx *ledger.Tx, theirs map[string]string) Joined {
	isBudget := func(key string) bool { return key != budget.KeyZone && !strings.HasPrefix(key, budget.KeyPrice) }
	joined := Joined{
		TookBudget: slices.ContainsFunc(slices.Collect(maps.Keys(theirs)), isBudget),
		TookZone:   theirs[budget.KeyZone] != "",
	}
	if !joined.TookZone && tx.Now.Location() == time.Local {
		tx.Fail(budget.Invalid("this machine's time zone has no name that others could use; " +
			"give it one with `cost-sentinel timezone ZONE`"))
	}
	for _, key := range slices.Sorted(maps.Keys(tx.Settings)) { // The mode comes before the `resume` that it would end.
		if _, found := theirs[key]; found || !budget.Chosen(key) {
			continue
		} else if joined.TookBudget && isBudget(key) {
			tx.Set(key, "")
		} else {
			tx.Note(tx.NewChange(key, tx.Settings[key]), true)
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
		tx.Fail(membership{Version: m.Version, ID: m.ID}.write(f.path))
	})
}

func forget(tx *ledger.Tx) {
	tx.ForgetMachines()
	tx.ForgetLog()
	for _, key := range []string{keyPushed, keyRevision, keyChecksum, keySynced} {
		tx.Set(key, "")
	}
}
