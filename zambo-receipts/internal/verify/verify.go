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
	Subject string // Subject is a path, "-" for Stdin, an id or a link.
	IDOnly  bool   // IDOnly is set for a subject from a chat or a model, which must never be taken for a path.
	Keys    []string
	Files   []receipt.Attachment

	Stdin io.Reader
	// Server is called only for an id or a link, so that a file can be checked on a machine without Hermes.
	Server func() (zambo.Server, error)
}

// Check fetches or reads the record, and recomputes it.
func (r Request) Check() *Verdict {
	v := new(Verdict)
	check := r.checkFile
	if _, err := os.Stat(r.Subject); r.IDOnly || err != nil && IsIDOrLink(r.Subject) {
		check = r.checkPublished
	}
	err := check(v)
	if err == nil {
		err = v.Match(r.Keys, r.Files)
	}
	if v.ID != "" && v.IDVerdict == "" {
		v.IDVerdict = "unverified"
	}
	if err != nil {
		v.fail(err)
	} else {
		v.pass()
	}
	return v
}

// IsIDOrLink reports whether text is plainly a record's id or link, and not some word or file name.
func IsIDOrLink(text string) bool {
	ref, ok := zambo.ParseRef(text)
	return ok && (ref.Host != "" || aer1.IsUUID(ref.ID))
}

func (r Request) checkPublished(v *Verdict) error {
	ref, ok := zambo.ParseRef(r.Subject)
	if !ok {
		return errors.New("that is not a receipt id or link")
	}
	v.ID = ref.ID
	server, err := r.Server()
	if err != nil {
		return err
	}
	report, err := server.Lookup(ref)
	v.Report = *report
	v.ID, v.Link = ref.ID, server.Link(ref.ID)
	if report.Kind == aer1.HandoverKind {
		v.Link = server.Origin() + "/handover/" + ref.ID
	}
	switch {
	case errors.Is(err, zambo.ErrUnreachable):
		return err // Nobody knows whether there is a record.
	case report.ID == ref.ID:
		v.IDVerdict = "matched"
	case report.ID == "":
		v.IDVerdict = "absent"
	default:
		v.IDVerdict = "mismatched"
	}
	v.Found = new(report.ID == ref.ID)
	return err
}

func (r Request) checkFile(v *Verdict) error {
	data, err := r.read()
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s is no file, receipt id or link", zambo.ErrNotFound, r.Subject)
	} else if err != nil {
		return err
	}
	result, err := receipt.Verify(data)
	v.Result = *result
	return err
}

const (
	maxFileBytes   = 1 << 30   // This has room for more than a million calls.
	maxStreamBytes = 256 << 20 // This is lower, because a stream has to be held in memory before it can be refused.
)

// read returns the subject's content. Too large an input is an error and not a verdict, since it may be genuine.
func (r Request) read() ([]byte, error) {
	if r.Subject == "-" {
		return readStream(r.Stdin)
	}
	switch info, err := os.Stat(r.Subject); {
	case err != nil:
		return nil, err
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB, the most that can be checked", r.Subject, maxFileBytes>>20)
	case info.Mode().IsRegular():
		return os.ReadFile(r.Subject)
	}
	pipe, err := os.Open(r.Subject)
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	return readStream(pipe)
}

func readStream(stream io.Reader) ([]byte, error) {
	// The system gives this buffer memory only as it fills. A buffer that grew would need twice as much on the way.
	data := make([]byte, maxStreamBytes+1)
	length, err := io.ReadFull(stream, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return data[:length], nil
	}
	return nil, cmp.Or(err, fmt.Errorf("the input is larger than %d MiB; save it and name the file instead",
		maxStreamBytes>>20))
}
