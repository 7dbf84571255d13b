// Package disk writes private files so that a crash leaves the old content or the new, and locks
// them between processes.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Private is the mode of every file in the data folder.
const Private fs.FileMode = 0o600

// O_NONBLOCK means nothing to a regular file, but spares the four system calls with which Go tries to set it.
const openFlags = os.O_RDWR | os.O_CREATE | syscall.O_NONBLOCK

// inFolder runs create, and again after making path's folder if that was missing.
func inFolder(path string, create func() error) error {
	err := create()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = create()
		}
	}
	return err
}

// Open opens a private file for reading and writing, making it and its folder if need be.
func Open(path string) (file *os.File, err error) {
	err = inFolder(path, func() error {
		file, err = os.OpenFile(path, openFlags, Private)
		return err
	})
	return file, err
}

// Exists reports whether anything is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Touch makes an empty file unless there is one.
func Touch(path string) error {
	if Exists(path) {
		return nil
	}
	file, err := Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

// Replace puts what write writes at path, whole or not at all. The folder must exist.
func Replace(path string, mode fs.FileMode, write func(io.Writer) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err == nil {
		defer os.Remove(draft.Name())
		if err = errors.Join(draft.Chmod(mode), write(draft), draft.Sync(), draft.Close()); err == nil {
			err = os.Rename(draft.Name(), path)
		}
	}
	if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
		err = cause.Err // the draft's name would only confuse
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // not every system can
		folder.Close()
	}
	return nil
}

// Write is Replace for a private file of known content, making its folder if need be.
func Write(path string, content []byte) error {
	return inFolder(path, func() error {
		return Replace(path, Private, func(w io.Writer) error {
			_, err := w.Write(content)
			return err
		})
	})
}

// Version is the version of every stored format.
const Version = 1

// Versioned is embedded in each stored JSON document.
type Versioned struct {
	Version int `json:"version"`
}

func (v *Versioned) stamp() { v.Version = Version }

// CheckVersion refuses a stored JSON document that this release cannot be sure to understand.
func CheckVersion(path string, data []byte) (rawjson.Value, error) {
	document, err := rawjson.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	switch version, _ := document.Get("version").Number(); {
	case version > Version:
		return nil, fmt.Errorf("%s has version %v, which needs a newer zambo-receipts", path, version)
	case version != Version:
		return nil, fmt.Errorf("%s is damaged: it has no version", path)
	}
	return document, nil
}

// Load reads a stored JSON document, and leaves into as it is if there is none.
func Load(path string, into any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if _, err := CheckVersion(path, data); err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// Save stores a JSON document that embeds Versioned.
func Save(path string, document interface{ stamp() }) error {
	document.stamp()
	data, err := json.Marshal(document, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return Write(path, append(data, '\n'))
}

// Lock waits for the lock at path. The system frees it if the process dies.
func Lock(path string) (unlock func(), err error) {
	lock := flock.New(path, flock.SetFlag(openFlags))
	return func() { _ = lock.Unlock() }, inFolder(path, lock.Lock)
}

// TryLock is Lock without the wait. It returns a nil unlock if another holds the lock.
func TryLock(path string) (unlock func(), err error) {
	lock := flock.New(path)
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}
