package jobdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"hermes-tools/tallyseal/internal/blocked"
)

// Seal writes content as a new file with mode 0600. Whenever it is stopped,
// the path holds either all of the content or what it held before.
func Seal(path string, content []byte) error {
	err := seal(path, content)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrExist):
		return &blocked.Error{Code: blocked.DestinationExists, Detail: fmt.Sprintf("%q already exists", path)}
	}
	detail := fmt.Sprintf("the report passed, but %q cannot be written: %s", path, cause(err))
	return &blocked.Error{Code: blocked.SealFailed, Detail: detail}
}

func seal(path string, content []byte) error {
	folder, _ := filepath.Split(path) // Dir would resolve "link/.." differently from the system.
	folder += "."
	temporary, err := os.CreateTemp(folder, ".tallyseal-*")
	if err != nil {
		return err
	}
	_, err = temporary.Write(content)
	if err == nil {
		err = temporary.Sync()
	}
	if closed := temporary.Close(); err == nil {
		err = closed
	}
	if err == nil {
		err = os.Link(temporary.Name(), path) // Unlike a rename, it cannot replace anything.
	}
	os.Remove(temporary.Name())
	if err == nil {
		syncFolder(folder)
	}
	return err
}

// syncFolder makes the new name outlast a power cut, where the system can. The seal is whole either way.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
}
