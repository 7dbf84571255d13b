package ledger

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

var (
	//go:embed migrations/1_calls.sql
	callsV1 string
	//go:embed migrations/1_ledger.sql
	ledgerV1 string
	//go:embed migrations/2_ledger.sql
	ledgerV2 string
)

// A schema has the script that leads to each version in turn. A file keeps its version in PRAGMA user_version.
type schema []string

var (
	ledgerSchema = schema{callsV1 + ledgerV1, ledgerV2}
	copySchema   = schema{callsV1}
)

// backupSuffix ends the name of the backup of a file as the Python plugin left it.
const backupSuffix = ".original"

// version returns the version of the main or an attached database, and fails if it is newer than the schema.
func (s *statements) version(name string, known schema) (found int) {
	s.one("PRAGMA "+name+".user_version", nil, &found)
	if found > len(known) {
		s.Fail(fmt.Errorf("its format, %d, is newer than this release knows; upgrade cost-sentinel", found))
	}
	return found
}

// migrate brings a file to the current version in one transaction. Work on the calls themselves is left to backfills
// and to ImportOriginal, which take short steps.
func (db *database) migrate(to schema) error {
	s := db.statements()
	if s.version("main", to) == len(to) || s.err != nil {
		return fileError(db.path, s.err)
	}
	// SQLite's busy timeout does not cover two processes that both turn on the write-ahead log.
	lock := flock.New(db.path + ".lock")
	defer lock.Close()
	s.Fail(lock.Lock())
	from := s.version("main", to)
	isOriginal := from == 0 && s.hasTable("main", "api_calls")
	if isOriginal {
		s.Fail(db.backUp())
	}
	s.exec("PRAGMA journal_mode = WAL")
	if from == len(to) || s.err != nil {
		return fileError(db.path, s.err)
	}
	return db.transact(func(s *statements) {
		s.exec(fmt.Sprint("PRAGMA user_version = ", len(to)))
		if isOriginal {
			s.exec("ALTER TABLE api_calls RENAME TO " + stagingTable)
		}
		for _, script := range to[from:] {
			s.exec(script)
		}
		if isOriginal {
			s.unstage("main") // The newest rows have to be there before another gets an id.
		}
	})
}

func (s *statements) hasTable(database, table string) bool {
	return s.exists("SELECT 1 FROM "+database+".sqlite_schema WHERE name = ?", table)
}

// backUp saves a file of the Python plugin as it is, unless that was done before.
func (db *database) backUp() error {
	if _, err := os.Stat(db.path + backupSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(db.path), ".backup-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	s := db.statements()
	s.exec("VACUUM INTO ?", draft.Name())
	if err := errors.Join(s.err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), db.path+backupSuffix)
}
