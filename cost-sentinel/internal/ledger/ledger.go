// Package ledger keeps calls, roll-ups, holds and the budget in SQLite.
//
// fleet.db, in the root home, is the authority. Each profile's data.db is a copy of that profile's
// rows, written in the same transaction when it can be and brought up to date when it could not.
package ledger

import (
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
	// reconcileDue says that fleet.db and the profiles' copies may differ by more than this profile's calls.
	reconcileDue bool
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
	l.reconcileDue = !fleet.statements().knows(config.Own.Profile)
	l.reconcileIfDue()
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

// CloseForExit leaves a short write-ahead log as it is. Closing folds the log into the
// database, which waits for the disk, and the next process reads a short log in less time than that.
func (l *Ledger) CloseForExit() {
	const shortLogBytes = 256 << 10
	if log, err := os.Stat(l.fleet.path + "-wal"); err != nil || log.Size() > shortLogBytes {
		l.Close()
		return
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.holder.release()
}

// Update runs work under the write lock. It may run more than once.
func (l *Ledger) Update(work func(*Tx)) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	defer l.reconcileIfDue()
	return l.update(work)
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
