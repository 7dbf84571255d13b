package ledger

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// version is the format that this release writes, kept in PRAGMA user_version.
const version = 1

// backupSuffix names the copy of a ledger as the Python plugin left it.
const backupSuffix = ".original"

var (
	//go:embed migrations/1_calls.sql
	callsSchema string
	//go:embed migrations/1_fleet.sql
	fleetSchema string
)

// outdated reports whether a database, main or an attached one, needs migrating.
func (s *statements) outdated(database string) bool {
	var found int64
	if s.one("PRAGMA "+database+".user_version", nil, &found); found > version {
		s.Fail(fmt.Errorf("its format, %d, is newer than this release knows; upgrade cost-sentinel", found))
	}
	return s.err == nil && found < version
}

// migrate brings an empty file, or one of the Python plugin, to the current format in one
// transaction, of which finish is a part.
func (f *file) migrate(schema string, finish func(s *statements, original bool)) error {
	var outdated, original bool
	err := f.transact("BEGIN", func(s *statements) {
		outdated = s.outdated("main")
		original = outdated && s.one("SELECT 1 FROM sqlite_schema WHERE name = 'api_calls'", nil)
	})
	if err != nil || !outdated {
		return err
	}
	if original {
		if err := f.backUp(); err != nil {
			return blame(f.path, err)
		}
	}
	if err := f.run("PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return f.transact("BEGIN IMMEDIATE", func(s *statements) {
		if s.outdated("main") {
			s.exec(schema + fmt.Sprint("PRAGMA user_version = ", version))
			finish(s, original)
		}
	})
}

// backUp keeps a copy of the Python plugin's ledger, and makes both private. Of several processes
// at it, the first to finish wins, and none migrates before that.
func (f *file) backUp() error {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Chmod(f.path+suffix, 0o600) // a file of another owner works all the same
	}
	_ = os.Chmod(filepath.Dir(f.path), 0o700)
	if _, err := os.Stat(f.path + backupSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	backup, err := os.CreateTemp(filepath.Dir(f.path), ".backup-")
	if err != nil {
		return err
	}
	defer os.Remove(backup.Name())
	defer backup.Close()
	if err := f.run("VACUUM INTO ?", backup.Name()); err != nil {
		return err
	}
	if err := backup.Sync(); err != nil {
		return err
	}
	if _, err := os.Stat(f.path + backupSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(backup.Name(), f.path+backupSuffix)
}
