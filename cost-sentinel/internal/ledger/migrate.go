package ledger

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

//go:embed migrations
var migrations embed.FS

// A schema names, for each version in turn, the files in migrations/ that lead to it. The version that a
// database has reached is its PRAGMA user_version.
type schema []string

var (
	fleetSchema = schema{"1_*.sql", "2_*.sql"}
	copySchema  = schema{"1_calls.sql"}
)

// backupSuffix names the copy of a ledger as the Python plugin left it.
const backupSuffix = ".original"

// version returns that of a database, main or an attached one, and fails if it is newer than the schema.
func (s *statements) version(database string, known schema) (found int) {
	if s.one("PRAGMA "+database+".user_version", nil, &found); found > len(known) {
		s.Fail(fmt.Errorf("its format, %d, is newer than this release knows; upgrade cost-sentinel", found))
	}
	return found
}

// migrate brings a file to the current version in one transaction. Work on the calls themselves is left as jobs.
func (f *file) migrate(to schema) error {
	s := f.statements()
	if s.version("main", to) == len(to) || s.err != nil {
		return blame(f.path, s.err)
	}
	// SQLite's busy timeout does not cover two processes that both turn on the write-ahead log.
	lock := flock.New(f.path + ".lock")
	defer lock.Close()
	s.Fail(lock.Lock())
	from := s.version("main", to)
	if from == 0 && s.exists("SELECT 1 FROM sqlite_schema WHERE name = 'api_calls'") {
		f.backUp(s)
	}
	if s.exec("PRAGMA journal_mode = WAL"); from == len(to) || s.err != nil {
		return blame(f.path, s.err)
	}
	return f.transact(func(s *statements) {
		s.exec(fmt.Sprint("PRAGMA user_version = ", len(to)))
		for _, pattern := range to[from:] {
			names, _ := fs.Glob(migrations, "migrations/"+pattern)
			for _, name := range names {
				script, _ := migrations.ReadFile(name)
				s.exec(string(script))
			}
		}
	})
}

// backUp keeps a copy of the Python plugin's ledger.
func (f *file) backUp(s *statements) {
	if _, err := os.Stat(f.path + backupSuffix); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	backup, err := os.CreateTemp(filepath.Dir(f.path), ".backup-")
	if s.Fail(err); err != nil {
		return
	}
	defer os.Remove(backup.Name())
	s.exec("VACUUM INTO ?", backup.Name())
	if s.Fail(errors.Join(backup.Sync(), backup.Close())); s.err == nil {
		s.Fail(os.Rename(backup.Name(), f.path+backupSuffix))
	}
}
