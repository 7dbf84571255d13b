// Package jsonfile writes the small JSON files that may hold a secret.
package jsonfile

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// Write replaces a file in one step, with one that only its owner can read.
func Write(path string, value any) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.MarshalWrite(draft, value), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
