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

	"hermes-tools/tallyseal/internal/fault"
)

// A Dir is an open job folder.
type Dir struct{ root *os.Root }

// Open opens a folder that is not itself a symbolic link.
func Open(path string) (*Dir, error) {
	path = filepath.Clean(path) // With a trailing slash, a link would be followed.
	name := fmt.Sprintf("the job folder %q", path)
	named, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, &fault.Fault{Code: fault.BadFolder, Detail: name + " does not exist"}
	case err == nil && named.Mode()&fs.ModeSymlink != 0:
		return nil, &fault.Fault{Code: fault.BadFolder, Detail: name + " is a symbolic link"}
	case err == nil && !named.IsDir():
		return nil, &fault.Fault{Code: fault.BadFolder, Detail: name + " is not a folder"}
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, &fault.Fault{Code: fault.BadFolder, Detail: name + " cannot be opened: " + cause(err)}
	}
	if opened, err := root.Stat("."); err != nil || !os.SameFile(named, opened) {
		root.Close()
		return nil, &fault.Fault{Code: fault.BadFolder, Detail: name + " cannot be entered, or was replaced"}
	}
	return &Dir{root}, nil
}

// Close closes the folder. Its open files stay usable.
func (d *Dir) Close() error { return d.root.Close() }

// A File hashes all that is read from it.
type File struct {
	name   string
	file   *os.File
	before state
	digest hash.Hash
	read   atomic.Int64
}

// state is what changes when a file is written to, linked or replaced.
type state struct {
	size, modified, changed int64
	links                   uint64
}

// Open opens a regular file that has no other name.
func (d *Dir) Open(name string) (*File, error) {
	f := &File{name: name, digest: sha256.New()}
	named, err := d.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, f.fault(fault.MissingFile, "")
	case err != nil:
		return nil, f.unreadable(err)
	case named.Mode()&fs.ModeSymlink != 0:
		return nil, f.fault(fault.UnsafeFile, "it is a symbolic link")
	case !named.Mode().IsRegular():
		return nil, f.fault(fault.UnsafeFile, "it is not a regular file")
	}
	if f.file, err = d.root.OpenFile(name, openFlags, 0); err != nil {
		return nil, f.unreadable(err)
	}
	if err := f.confirm(named); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// confirm makes sure that nothing else was put under the name between looking at it and opening it.
func (f *File) confirm(named fs.FileInfo) error {
	opened, err := f.file.Stat()
	if err == nil {
		f.before, err = stateOf(f.file)
	}
	switch {
	case err != nil:
		return f.unreadable(err)
	case !os.SameFile(named, opened) || !opened.Mode().IsRegular():
		return f.fault(fault.FileChanged, "")
	case f.before.links > 1:
		return f.fault(fault.UnsafeFile, "it has another hard link")
	}
	return nil
}

// Size returns the size that the file had when it was opened.
func (f *File) Size() int64 { return f.before.size }

// Progress returns how much has been read. It may be called during a Read.
func (f *File) Progress() int64 { return f.read.Load() }

func (f *File) Read(p []byte) (int, error) {
	n, err := f.file.Read(p)
	f.digest.Write(p[:n])
	switch {
	case f.read.Add(int64(n)) > f.before.size: // A writer must not be able to keep us reading.
		return 0, f.fault(fault.FileChanged, "")
	case err != nil && err != io.EOF:
		return n, f.unreadable(err)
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

// Unchanged returns a fault if the file has been touched since it was opened.
func (f *File) Unchanged() error {
	now, err := stateOf(f.file)
	if err != nil {
		return f.unreadable(err)
	}
	if now != f.before {
		return f.fault(fault.FileChanged, "")
	}
	return nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

func (f *File) fault(code fault.Code, detail string) error {
	return &fault.Fault{Code: code, File: f.name, Detail: detail}
}

func (f *File) unreadable(err error) error {
	return f.fault(fault.UnreadableFile, "it cannot be read: "+cause(err))
}

// cause leaves out the operation and the paths, which may be temporary ones.
func cause(err error) string {
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return err.Error()
}
