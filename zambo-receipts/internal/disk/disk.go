// Package disk writes files so that a crash leaves either the old content or the new, and provides locks between
// processes.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Private is the mode of every file that holds the user's data.
const Private fs.FileMode = 0o600

// Exists reports whether anything is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Replace puts what write writes at path, whole or not at all, even if the power is cut. The folder must exist.
func Replace(path string, mode fs.FileMode, write func(io.Writer) error) error {
	return replace(path, mode, write, (*os.File).Sync)
}

// ReplaceUnsynced is Replace for a private file that can be made again, and so is not worth the wait for the disk.
// A power cut can leave the file empty.
func ReplaceUnsynced(path string, write func(io.Writer) error) error {
	return replace(path, Private, write, func(*os.File) error { return nil })
}

// Write is Replace for a private file whose content is at hand.
func Write(path string, content []byte) error {
	return Replace(path, Private, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func replace(path string, mode fs.FileMode, write func(io.Writer) error, sync func(*os.File) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err == nil {
		defer os.Remove(draft.Name())
		if err = errors.Join(draft.Chmod(mode), write(draft), sync(draft), draft.Close()); err == nil {
			err = os.Rename(draft.Name(), path)
		}
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // The draft's name would only confuse the user.
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = sync(folder) // Not every system can sync a folder.
		folder.Close()
	}
	return nil
}

// Lock waits for the lock at path. The system releases it if the process dies.
func Lock(path string) (unlock func(), err error) {
	lock := flock.New(path)
	return func() { _ = lock.Unlock() }, lock.Lock()
}

// TryLock is Lock without the wait. It returns a nil unlock if another process holds the lock.
func TryLock(path string) (unlock func(), err error) {
	lock := flock.New(path)
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}
