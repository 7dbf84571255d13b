// Package ledger keeps calls, totals, holds and the budget in SQLite.
//
// The ledger proper is the file fleet.db in the root home. Each profile's data.db is a copy of that profile's calls,
// and two small files repeat the budget. A ledger that is new, or was restored from a backup, takes from them
// whatever it lacks.
package ledger

import (
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

const (
	ledgerFile = "fleet.db"
	// idleTime is how long after its last write an open ledger empties its write-ahead logs.
	idleTime = 30 * time.Second
)

// Config says where a ledger and its copies are.
type Config struct {
	Dir         string                 // Dir holds the ledger.
	Own         Copy                   // Own is the copy of the profile that this process runs in.
	Copies      func() ([]Copy, error) // Copies lists the copies of all profiles.
	FirstZone   func() string          // FirstZone returns the time zone for a new install.
	Now         func() time.Time
	BusyTimeout time.Duration // BusyTimeout is how long a transaction waits for a lock.
}

// Ledger is an open ledger. Its transactions take turns, so goroutines may share it.
type Ledger struct {
	config      Config
	holder      int64        // holder is the id under which this process holds money.
	holderLock  *flock.Flock // holderLock shows other processes that this one is alive.
	idle        *time.Timer  // idle runs checkpoint.
	interrupted atomic.Bool

	mutex      sync.Mutex // mutex guards the rest.
	db         *database
	attached   *attachment    // attached is the data.db that the connection knows as `copy`, if any.
	zone       *time.Location // zone is kept because loading it takes longer than a transaction.
	synced     bool
	unimported []Copy // unimported lists the copies in which the last Sync found rows of the Python plugin.
	partialSum daySum // partialSum is the day whose totals are being rebuilt.
}

// Open opens the ledger, and makes or migrates it as needed. Sync has to follow before its totals are used.
func Open(config Config) (*Ledger, error) {
	db, err := openDatabase(filepath.Join(config.Dir, ledgerFile), config.BusyTimeout)
	if err != nil {
		return nil, err
	}
	l := &Ledger{config: config, db: db, zone: time.UTC, holder: rand.Int64()}
	l.holderLock = l.lockOf(l.holder)
	l.idle = time.AfterFunc(idleTime, l.checkpoint)
	if err = db.migrate(ledgerSchema); err == nil {
		err = l.syncBudgetFiles()
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Moved reports whether the ledger's file was moved, replaced or deleted since it was opened.
func (l *Ledger) Moved() bool { return moved(l.db.path, l.db.info) }

// checkpoint empties the write-ahead logs of a ledger that is open but idle. A process that is killed has no chance
// to delete them, and SQLite would replay them into the files that `hermes import` restores.
func (l *Ledger) checkpoint() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.Moved() && (l.attached == nil || l.isAttached(l.attached.Copy)) {
		_ = l.db.execUnlessBusy("PRAGMA wal_checkpoint(TRUNCATE)") // A process that is in the way will do it later.
	}
}

// Close ends this process's holds and closes the files.
func (l *Ledger) Close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.idle.Stop()
	removeLock(l.holderLock)
	l.db.close()
}

// Update runs work under the write lock. After the commit, the calls that it wrote go to their profiles' copies.
func (l *Ledger) Update(work func(*Tx)) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	defer l.idle.Reset(idleTime)
	var profiles []string
	err := l.write(func(tx *Tx) {
		work(tx)
		profiles = tx.writtenProfiles
	})
	if err == nil {
		l.updateCopies(profiles)
	}
	return err
}

// write is Update for a caller that has the mutex, and that sees to the copies itself.
func (l *Ledger) write(work func(*Tx)) error {
	err := l.db.transact(func(s *statements) {
		// A first statement that writes locks the ledger alone. BEGIN IMMEDIATE would wait for the copy too.
		s.exec("DELETE FROM holds WHERE ?", false)
		if tx := l.begin(s); s.err == nil {
			tx.readModeFile()
			work(tx)
			tx.flushTotals()
			tx.writeBudgetFiles()
		}
	})
	if err != nil {
		l.partialSum = daySum{} // It may include calls that were rolled back.
	}
	return err
}

// View runs work on one snapshot, without waiting for writers.
func (l *Ledger) View(work func(*Tx)) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.db.transact(func(s *statements) {
		if tx := l.begin(s); s.err == nil {
			work(tx)
		}
	})
}
