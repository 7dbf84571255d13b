package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/zambo-receipts/internal/disk"
)

// Release 0.1.0 kept a folder of files for each session. The folder that holds them all is renamed as the migration
// goes on, so that one that was killed continues where it stopped.
const (
	releasedDir  = "sessions"
	migratingDir = "sessions.migrating"
	migratedDir  = "sessions.migrated"
	damagedDir   = "damaged"
	reasonFile   = "reason.txt"
)

// SenderLock is held by whoever sends to Zambo, in this release and in the one before.
const SenderLock = "sender.lock"

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (s *Store) migrate() error {
	if !isDir(s.Path(releasedDir)) && !isDir(s.Path(migratingDir)) && !isDir(s.Path(migratedDir)) {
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
	for _, name := range []string{"unwrapped", "unsent", "unpublished", "latest", "new-commitment", "key.lock",
		"zambo.json", migratedDir} {
		if err := os.RemoveAll(s.Path(name)); err != nil {
			return err
		}
	}
	return nil
}

// lockOutOldHooks makes every write of a running 0.1.0 hook fail. Its adapter then saves each event in pending/,
// where this release finds it.
func (s *Store) lockOutOldHooks() error {
	sessions, latest := s.Path(releasedDir), s.Path("latest")
	if isDir(sessions) && !isDir(s.Path(migratingDir)) {
		// An old hook writes the file "latest" before each call, so with a folder there it stores no call.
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
	const note = "The sessions are in " + fileName + ". This file keeps zambo-receipts 0.1.0 from writing here.\n"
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
		if err != nil && !IsUnavailable(err) {
			err = s.setAside(dir, fmt.Sprintf("session %s could not be migrated: %v", session.Name, err))
		}
		if err != nil {
			return err
		}
	}
	// Without this file Zambo only issues new handles, so a damaged one is passed over.
	var account jsontext.Value
	if readJSON(s.Path("zambo.json"), &account) == nil && account.Kind() == '{' {
		if err := s.SetMeta("account", account); err != nil {
			return err
		}
	}
	if err := s.checkpoint(); err != nil { // The old files must outlast a power cut until the database does.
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

// DamagedDir returns where the migration puts a session's folder if it cannot read it.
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
