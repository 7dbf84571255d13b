// Package ledger keeps calls, roll-ups, holds and the budget in SQLite.
//
// fleet.db, in the root home, is the authority. Each profile's data.db is a copy of that profile's calls, and
// two small files are a copy of the budget. A fleet.db that is new or was put back takes from them what it lacks.
package ledger

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	fleetFile = "fleet.db"
	idleTime  = 30 * time.Second
)

// Config says which ledgers to open.
type Config struct {
	Dir         string // holds fleet.db
	Own         Copy
	Copies      func() ([]Copy, error) // lists every profile's
	FirstZone   func() string          // returns the time zone for a new install
	Now         func() time.Time
	BusyTimeout time.Duration // how long a transaction waits for a lock
}

// Ledger is an open fleet.db. Its transactions take turns, so goroutines may share it.
type Ledger struct {
	config   Config
	mutex    sync.Mutex
	fleet    *file
	attached *attachment // the data.db that the connection knows as `copy`
	synced   bool
	zones    map[string]*time.Location
	idle     *time.Timer // runs checkpoint

	holder     int64 // the id under which this process holds money
	holderLock *flock.Flock
}

// Open opens fleet.db, making or migrating it as needed. Sync has to follow before its totals are used.
func Open(config Config) (*Ledger, error) {
	fleet, err := openFile(filepath.Join(config.Dir, fleetFile), config.BusyTimeout)
	if err != nil {
		return nil, err
	}
	l := &Ledger{config: config, fleet: fleet, zones: map[string]*time.Location{}, holder: rand.Int64()}
	l.holderLock = l.holderFile(l.holder)
	l.idle = time.AfterFunc(idleTime, l.checkpoint)
	if err = fleet.migrate(fleetSchema); err == nil {
		err = l.prepare()
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// prepare makes the budget and its files agree.
func (l *Ledger) prepare() error {
	var inStep bool
	if err := l.view(func(tx *Tx) { inStep = tx.filesInStep() }); err != nil || inStep {
		return err
	}
	return l.write((*Tx).restoreBudget)
}

// Moved reports whether fleet.db was moved, replaced or deleted since it was opened.
func (l *Ledger) Moved() bool { return moved(l.fleet.path, l.fleet.info) }

// checkpoint empties the write-ahead logs of a ledger that is open but idle. SQLite would replay them into
// the files that `hermes import` restores, and a process that is killed has no chance to delete them.
func (l *Ledger) checkpoint() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.Moved() && (l.attached == nil || l.isAttached(l.attached.Copy)) {
		_ = l.execUnlessBusy("PRAGMA wal_checkpoint(TRUNCATE)") // A process that is in the way does it in its turn.
	}
}

// execUnlessBusy hardly waits for a lock. It is for work that nothing depends on.
func (l *Ledger) execUnlessBusy(query string, args ...any) error {
	s := l.fleet.statements()
	s.exec("PRAGMA busy_timeout = 20")
	s.exec(query, args...)
	l.fleet.statements().exec(fmt.Sprint("PRAGMA busy_timeout = ", l.config.BusyTimeout.Milliseconds()))
	return s.err
}

// Close ends this process's holds and closes the files.
func (l *Ledger) Close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.idle.Stop()
	removeLock(l.holderLock)
	l.fleet.close()
}

// Update runs work under the write lock. After the commit, the calls that it wrote go to their profiles' copies.
func (l *Ledger) Update(work func(*Tx)) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	defer l.idle.Reset(idleTime)
	var written map[string]bool
	err := l.write(func(tx *Tx) {
		work(tx)
		written = tx.written
	})
	if err == nil {
		l.updateCopies(written)
	}
	return err
}

func (l *Ledger) write(work func(*Tx)) error {
	return l.fleet.transact(func(s *statements) {
		// A first statement that writes locks fleet.db alone. BEGIN IMMEDIATE would wait for the copy too.
		s.exec("DELETE FROM holds WHERE ?", false)
		if tx := l.begin(s); s.err == nil {
			tx.takeModeFile()
			work(tx)
			tx.saveRollUp()
			tx.saveFiles()
		}
	})
}

// View runs work on one snapshot, without waiting for writers.
func (l *Ledger) View(work func(*Tx)) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.view(work)
}

func (l *Ledger) view(work func(*Tx)) error {
	return l.fleet.transact(func(s *statements) {
		if tx := l.begin(s); s.err == nil {
			work(tx)
		}
	})
}
