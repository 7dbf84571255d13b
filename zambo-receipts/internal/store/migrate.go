package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"hermes-tools/zambo-receipts/internal/disk"
)

// Release 0.1.0 kept a folder of files for each session, all inside v1Dir. The migration renames that folder after
// each of its stages, so that a run that was killed continues where it stopped.
const (
	v1Dir        = "sessions"
	migratingDir = "sessions.migrating"
	migratedDir  = "sessions.migrated"
)

// A session's folder that cannot be read is moved into damagedDir, with a file that gives the reason.
const damagedDir, reasonFile = "damaged", "reason.txt"

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// migrate moves the files of release 0.1.0 into the database, if there are any.
func (s *Store) migrate() error {
	if !isDir(s.Path(v1Dir)) && !isDir(s.Path(migratingDir)) && !isDir(s.Path(migratedDir)) {
		return nil
	}
	unlock, err := disk.Lock(s.Path(SenderLock))
	if err != nil {
		return err
	}
	defer unlock()
	if !isDir(s.Path(migratedDir)) {
		if err := s.lockOutOldHooks(); err != nil || !isDir(s.Path(migratingDir)) {
			return err
		}
		if err := s.importFolders(); err != nil {
			return err
		}
	}
	obsolete := []string{"unwrapped", "unsent", "unpublished", "latest", "new-commitment", "key.lock", migratedDir}
	for _, name := range obsolete {
		if err := os.RemoveAll(s.Path(name)); err != nil {
			return err
		}
	}
	return nil
}

// lockOutOldHooks makes every write of a running 0.1.0 hook fail. Its adapter then saves each event in pending/,
// where this release finds it.
func (s *Store) lockOutOldHooks() error {
	sessions, latest := s.Path(v1Dir), s.Path("latest")
	if isDir(sessions) && !isDir(s.Path(migratingDir)) {
		// An old hook writes the file "latest" before it stores a call, and fails if there is a folder of that name.
		// It may write the file again between our two steps.
		for !isDir(latest) {
			_ = os.Remove(latest)
			if err := os.Mkdir(latest, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		if err := os.Rename(sessions, s.Path(migratingDir)); err != nil {
			return err
		}
	}
	// A file takes the place of the folder, which an old hook may have made again, empty, in the meantime.
	const note = "The sessions are in " + databaseFile + ". This file keeps zambo-receipts 0.1.0 from writing here.\n"
	for {
		err := os.WriteFile(sessions, []byte(note), disk.Private)
		if !isDir(sessions) {
			return err
		}
		if err := os.RemoveAll(sessions); errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
}

func (s *Store) importFolders() error {
	folders, err := os.ReadDir(s.Path(migratingDir))
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		dir := s.Path(migratingDir, folder.Name())
		session := Session{Name: "with the hash " + folder.Name()}
		err := s.Update(func() error { return s.importFolder(dir, &session) })
		if errors.Is(err, errImported) {
			continue
		}
		if err != nil && !IsUnavailable(err) {
			err = s.setAside(dir, fmt.Sprintf("session %s could not be migrated: %v", session.Name, err))
		}
		if err != nil {
			return err
		}
	}
	if err := os.Rename(s.Path("zambo.json"), s.Path(AuthFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.checkpoint(); err != nil { // The old files may go only once the database is safely on disk.
		return err
	}
	return os.Rename(s.Path(migratingDir), s.Path(migratedDir))
}

func (s *Store) setAside(dir, reason string) error {
	aside := s.Path(damagedDir, filepath.Base(dir))
	if disk.Exists(aside) { // An old backup has brought the session back.
		aside = filepath.Join(aside, NewUUID())
	}
	err := errors.Join(disk.Write(filepath.Join(dir, reasonFile), []byte(reason)),
		os.MkdirAll(s.Path(damagedDir), 0o700))
	if err != nil {
		return err
	}
	return os.Rename(dir, aside)
}

// DamagedDir returns the path to which the migration moves a session's folder if it cannot read it.
func (s *Store) DamagedDir(name string) string { return s.Path(damagedDir, hashName(name)) }

// Damaged describes each session that the migration set aside.
func (s *Store) Damaged() (reasons []string) {
	folders, _ := os.ReadDir(s.Path(damagedDir))
	for _, folder := range folders {
		if reason, err := os.ReadFile(s.Path(damagedDir, folder.Name(), reasonFile)); err == nil {
			reasons = append(reasons, fmt.Sprintf("%s; its files are in %s", reason, s.Path(damagedDir, folder.Name())))
		}
	}
	return reasons
}
