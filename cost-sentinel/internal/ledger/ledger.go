// Package ledger keeps calls, roll-ups, holds and the budget in SQLite.
//
// fleet.db, in the root home, is the authority. Each profile's data.db is a copy of that profile's
// rows, written in the same transaction when it can be and brought up to date when it could not.
package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
)

const fleetFile = "fleet.db"

// Copy is where a profile keeps its own ledger.
type Copy struct{ Profile, Dir string }

func (c Copy) path() string { return filepath.Join(c.Dir, "data.db") }

// Config says which ledgers to open.
type Config struct {
	Dir           string // holds fleet.db
	Own           Copy
	Copies        func() ([]Copy, error)            // every profile's
	FirstSettings func() (map[string]string, error) // for a new ledger
	Now           func() time.Time
	Patience      time.Duration // how long a transaction waits for a lock
}

// Ledger is an open fleet.db. Its transactions take turns, so goroutines may share it.
type Ledger struct {
	config   Config
	mutex    sync.Mutex
	fleet    *file
	attached *attachment // the data.db that the connection knows as `copy`
	zone     *time.Location
	holder   *holder
	// unclaimed says that fleet.db and the profiles' copies may differ by more than this profile's calls.
	unclaimed bool
}

// Open opens fleet.db, making or migrating it as needed.
func Open(config Config) (*Ledger, error) {
	if err := Available(); err != nil {
		return nil, err
	}
	fleet, err := openFile(filepath.Join(config.Dir, fleetFile), config.Patience)
	if err != nil {
		return nil, err
	}
	l := &Ledger{config: config, fleet: fleet}
	fleet.statements().exec("PRAGMA journal_size_limit = " + logLimitBytes) // migrate meets any failure again
	if err := fleet.migrate(callsSchema+fleetSchema, l.storeFirstSettings); err != nil {
		fleet.close()
		return nil, err
	}
	// A new ledger, or a profile that is new to it, has calls to find in the copies before the gate is asked.
	l.unclaimed = !fleet.statements().knows(config.Own.Profile)
	l.claim()
	return l, nil
}

func (l *Ledger) storeFirstSettings(s *statements, original bool) {
	settings := map[string]string{budget.KeyZone: "UTC"} // the Python plugin's days
	if !original && s.err == nil {
		settings, s.err = l.config.FirstSettings()
	}
	for key, value := range settings {
		s.exec("REPLACE INTO settings VALUES (?, ?)", key, value)
	}
}

// Moved reports whether fleet.db was moved, replaced or deleted since it was opened.
func (l *Ledger) Moved() bool { return moved(l.fleet.path, l.fleet.info) }

// Close ends this process's holds and closes the files.
func (l *Ledger) Close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.holder.release()
	l.fleet.close()
}

// Leave is Close for a process that is about to exit. Closing folds the write-ahead log into the
// database, which waits for the disk, and the next process reads a short log in less time than that.
func (l *Ledger) Leave() {
	const shortLogBytes = 256 << 10
	if log, err := os.Stat(l.fleet.path + "-wal"); err != nil || log.Size() > shortLogBytes {
		l.Close()
		return
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.holder.release()
}

// Tx is one transaction on fleet.db. After a statement fails, its methods do nothing and return
// zero values; Update or View then rolls back and returns the error.
type Tx struct {
	*statements
	Now      time.Time // read once, in the install's zone
	Settings map[string]string

	ledger   *Ledger
	pending  rollUp
	revision int64 // the latest that was given out; 0 until a row is written
}

// UpdateCopies has every profile's copy brought up to date after the transaction.
func (tx *Tx) UpdateCopies() { tx.ledger.unclaimed = true }

// Update runs work under the write lock. It may run more than once.
func (l *Ledger) Update(work func(*Tx)) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	defer l.claim()
	return l.update(work)
}

func (l *Ledger) claim() {
	if l.unclaimed {
		_ = l.reconcileAll() // fleet.db works without it, and Reconcile tells what is wrong
	}
}

func (l *Ledger) update(work func(*Tx)) error {
	return l.write(func(tx *Tx) {
		tx.adoptOriginalRows()
		work(tx)
	})
}

func (l *Ledger) write(work func(*Tx)) error {
	return l.fleet.transact("BEGIN", func(s *statements) {
		// A first statement that writes locks fleet.db alone. BEGIN IMMEDIATE would wait for the copy too.
		s.exec("DELETE FROM holds WHERE ?", false)
		if tx := l.begin(s); s.err == nil {
			work(tx)
			tx.saveRollUp()
		}
	})
}

// View runs work on one snapshot, without waiting for writers. It may run more than once.
func (l *Ledger) View(work func(*Tx)) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.view(work)
}

func (l *Ledger) view(work func(*Tx)) error {
	return l.fleet.transact("BEGIN", func(s *statements) {
		if tx := l.begin(s); s.err == nil {
			work(tx)
		}
	})
}

func (l *Ledger) begin(s *statements) *Tx {
	tx := &Tx{statements: s, ledger: l, Now: l.config.Now(), Settings: map[string]string{}, pending: rollUp{}}
	var key, value string
	s.each("SELECT key, value FROM main.settings", nil, []any{&key, &value}, func() { tx.Settings[key] = value })
	tx.enterZone()
	return tx
}

func (tx *Tx) enterZone() {
	l, name := tx.ledger, tx.Settings[budget.KeyZone]
	if tx.err == nil && (l.zone == nil || l.zone.String() != name) {
		l.zone, tx.err = time.LoadLocation(name)
	}
	if tx.err == nil {
		tx.Now = tx.Now.In(l.zone)
	}
}

// Today returns the current day in the install's zone.
func (tx *Tx) Today() string { return budget.DayOf(tx.Now) }

// Budget returns the budget that is in force.
func (tx *Tx) Budget() budget.Budget { return budget.Read(tx.Settings, tx.Today()) }

// Set stores a setting; an empty value removes it. A new zone starts a Recount.
func (tx *Tx) Set(key, value string) {
	if tx.Settings[key] == value {
		return
	}
	if value == "" {
		delete(tx.Settings, key)
		tx.exec("DELETE FROM main.settings WHERE key = ?", key)
	} else {
		tx.Settings[key] = value
		tx.exec("INSERT INTO main.settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2", key, value)
	}
	if key == budget.KeyZone {
		tx.enterZone()
		tx.startRecount()
	}
}

// Reconcile takes in what the Python plugin wrote since the last time and brings every profile's
// copy up to date. One file's trouble does not stop the others.
func (l *Ledger) Reconcile() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.reconcileAll()
}

func (l *Ledger) reconcileAll() error {
	copies, err := l.config.Copies()
	if err != nil {
		return fmt.Errorf("listing profiles: %w", err)
	}
	var problems []error
	for _, c := range copies {
		problems = append(problems, l.reconcileIfChanged(c))
	}
	// This comes last, so that a row that a copy shows is written once, with its profile.
	if l.fleet.statements().hasOriginalRows("main") {
		problems = append(problems, l.update(func(*Tx) {}))
	}
	l.unclaimed = false
	return errors.Join(problems...)
}
