// Package jobdir reads files from a folder that the agent can write to, and publishes a seal.
package jobdir

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"hermes-tools/tallyseal/internal/blocked"
)

// A File hashes all that is read from it, and notices if it changes while it is open.
type File struct {
	Name string

	file   *os.File
	before state
	digest hash.Hash
	offset atomic.Int64
}

// state is what changes when a file is written to, linked or replaced.
type state struct {
	size, modified, changed int64
	links                   uint64
}

// Open opens a regular file that has no other name, in a folder that is not itself a symbolic link.
func Open(folder, name string) (*File, error) {
	root, err := openFolder(filepath.Clean(folder)) // With a trailing slash, a link would be followed.
	if err != nil {
		return nil, err
	}
	defer root.Close()
	named, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, &blocked.Error{Code: blocked.MissingFile}
	case err != nil:
		return nil, unreadable(err)
	case named.Mode()&fs.ModeSymlink != 0:
		return nil, &blocked.Error{Code: blocked.UnsafeFile, Detail: "it is a symbolic link"}
	case !named.Mode().IsRegular():
		return nil, &blocked.Error{Code: blocked.UnsafeFile, Detail: "it is not a regular file"}
	}
	f := &File{Name: name, digest: sha256.New()}
	if f.file, err = root.OpenFile(name, openFlags, 0); err != nil {
		return nil, unreadable(err)
	}
	if err := f.confirm(named); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func openFolder(path string) (*os.Root, error) {
	bad := func(problem string) error {
		return &blocked.Error{Code: blocked.BadFolder, Detail: fmt.Sprintf("the job folder %q %s", path, problem)}
	}
	named, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, bad("does not exist")
	case err == nil && named.Mode()&fs.ModeSymlink != 0:
		return nil, bad("is a symbolic link")
	case err == nil && !named.IsDir():
		return nil, bad("is not a folder; give the folder that holds it, and its name as the source")
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, bad("cannot be opened: " + cause(err))
	}
	if opened, err := root.Stat("."); err != nil || !os.SameFile(named, opened) {
		root.Close()
		return nil, bad("cannot be entered, or was replaced")
	}
	return root, nil
}

// confirm makes sure that nothing else was put under the name between looking at it and opening it.
func (f *File) confirm(named fs.FileInfo) error {
	opened, err := f.file.Stat()
	if err == nil {
		f.before, err = stateOf(f.file)
	}
	switch {
	case err != nil:
		return unreadable(err)
	case !os.SameFile(named, opened) || !opened.Mode().IsRegular():
		return &blocked.Error{Code: blocked.FileChanged}
	case f.before.links > 1:
		return &blocked.Error{Code: blocked.UnsafeFile, Detail: "it has another hard link"}
	}
	return nil
}

// Size returns the size that the file had when it was opened.
func (f *File) Size() int64 { return f.before.size }

// Progress returns how much has been read. It may be called during a Read.
func (f *File) Progress() int64 { return f.offset.Load() }

// Rewind starts the reading and the hash afresh, and returns f.
func (f *File) Rewind() *File {
	f.offset.Store(0)
	f.digest.Reset()
	return f
}

// Read implements io.Reader.
func (f *File) Read(p []byte) (int, error) {
	n, err := f.file.ReadAt(p, f.offset.Load())
	f.digest.Write(p[:n])
	switch {
	case f.offset.Add(int64(n)) > f.before.size: // A writer must not be able to keep us reading.
		return 0, &blocked.Error{Code: blocked.FileChanged}
	case err != nil && err != io.EOF:
		return n, unreadable(err)
	}
	return n, err
}

// Digest reads what is left and returns the SHA-256 of the whole, unless the file has changed meanwhile.
func (f *File) Digest() (string, error) {
	if _, err := io.Copy(io.Discard, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(f.digest.Sum(nil)), f.Unchanged()
}

// Unchanged returns an error if the file has been touched since it was opened.
func (f *File) Unchanged() error {
	now, err := stateOf(f.file)
	if err != nil {
		return unreadable(err)
	}
	if now != f.before {
		return &blocked.Error{Code: blocked.FileChanged}
	}
	return nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

func unreadable(err error) error {
	return &blocked.Error{Code: blocked.UnreadableFile, Detail: "it cannot be read: " + cause(err)}
}

// cause returns an error's text without the operation and the paths, which may be temporary ones.
func cause(err error) string {
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return err.Error()
}
