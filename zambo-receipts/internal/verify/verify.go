// Package verify finds the record that somebody names, in a file or at Zambo, and gives a verdict on it.
package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// Request names a record, and what its reader knows of it from elsewhere.
type Request struct {
	Subject string // It is a path, "-" for Stdin, an id or a link.
	IDOnly  bool   // The subject comes from a chat or a model, and must never be taken for a path.
	Keys    []string
	Files   []receipt.Attachment

	Stdin  io.Reader
	Server func() (zambo.Server, error) // It is asked only for an id or link, so checking a file needs no Hermes.
}

// Check fetches or reads the record, and recomputes it.
func (r Request) Check() *Verdict {
	result := new(Verdict)
	var checked *receipt.Verified
	var finding error
	if _, err := os.Stat(r.Subject); r.IDOnly || IsRecord(r.Subject) && err != nil {
		checked, finding = r.lookUp(result)
	} else {
		checked, finding = r.checkFile()
	}
	if finding == nil {
		finding = checked.Demand(r.Keys, r.Files)
	}
	result.conclude(checked, finding)
	return result
}

// IsRecord reports whether text is plainly a link or an id, and not some word or file name.
func IsRecord(text string) bool {
	ref, ok := zambo.ParseRef(text)
	return ok && (ref.Host != "" || aer1.IsUUID(ref.ID))
}

// lookUp checks a published record, and notes in result where it looked.
func (r Request) lookUp(result *Verdict) (*receipt.Verified, error) {
	checked := new(receipt.Verified)
	ref, ok := zambo.ParseRef(r.Subject)
	if !ok {
		return checked, errors.New("that is not a receipt id or link")
	}
	checked.ID = ref.ID
	server, err := r.Server()
	if err != nil {
		return checked, err
	}
	report, err := server.Lookup(ref)
	result.lookedUp(server, ref.ID, report, err)
	checked.Report, checked.ID = *report, ref.ID
	return checked, err
}

func (r Request) checkFile() (*receipt.Verified, error) {
	data, err := read(r.Subject, r.Stdin)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: %s is no file, receipt id or link", zambo.ErrNotFound, r.Subject)
	}
	if err != nil {
		return new(receipt.Verified), err
	}
	return receipt.Verify(data)
}

// maxStreamBytes is lower than the limit for a file, because a stream has to be held before it can be refused.
const maxStreamBytes = 256 << 20

// read refuses too large an input without judging it, since it may well be a genuine receipt.
func read(path string, stream io.Reader) ([]byte, error) {
	if path != "-" {
		if info, err := os.Stat(path); err == nil && info.Size() > receipt.MaxBytes {
			return nil, fmt.Errorf("%s is larger than %d MiB, the most that can be checked", path, receipt.MaxBytes>>20)
		} else if err == nil && info.Mode().IsRegular() {
			return os.ReadFile(path)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		stream = file
	}
	// The system backs this buffer only as it fills. One that grew would need twice the memory on the way.
	data := make([]byte, maxStreamBytes+1)
	length, err := io.ReadFull(stream, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return data[:length], nil
	}
	return nil, cmp.Or(err, fmt.Errorf("the input is larger than %d MiB; save it and name the file instead",
		maxStreamBytes>>20))
}
