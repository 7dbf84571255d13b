// Package job does what the commands ask for: it opens the files, and takes them through survey and tally.
package job

import (
	"cmp"
	"io"

	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/jobdir"
	"hermes-tools/tallyseal/internal/survey"
)

// A Progress shows how the reading of a file goes, until stop is called. It may be nil.
type Progress func(file *jobdir.File) (stop func())

// readFile passes a file to parse. Unless that fails, it returns the digest of the whole file, however far parse read.
func readFile(folder, name string, progress Progress, parse func(*jobdir.File) error) (digest string, err error) {
	file, err := jobdir.Open(folder, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if progress != nil {
		defer progress(file)()
	}
	if err := parse(file); err != nil {
		return "", cmp.Or(file.Unchanged(), err) // A half-written file is seldom good CSV.
	}
	return file.Digest()
}

// A PinResult is the answer of pin.
type PinResult struct {
	Settings *contract.Contract `json:"settings"`
	*survey.Proposal
	Error string `json:"error,omitempty"`
}

// Pin sets the source's digest and format in c. The result is nil if the file could not be hashed. Otherwise it has
// what was found, even if there is an error too.
func Pin(c *contract.Contract, keepEncoding bool, progress Progress) (*PinResult, error) {
	r := &PinResult{Settings: c}
	var stopped error
	digest, err := readFile(c.Root, c.SourceName(), progress, func(file *jobdir.File) error {
		r.Proposal, stopped = survey.Propose(c, keepEncoding, func() io.Reader { return file.Rewind() })
		return nil
	})
	if err != nil {
		return nil, blocked.InFile(err, c.SourceName(), false)
	}
	c.SourceSHA256 = digest
	if r.PinWithheld {
		c.SourceSHA256 = ""
	}
	return r, blocked.InFile(stopped, c.SourceName(), false)
}
