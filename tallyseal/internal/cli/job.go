package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/jobdir"
	"hermes-tools/tallyseal/internal/tally"
)

const (
	maxReportSize = 2 << 30
	maxWorkers    = 6 // The hash cannot be split, and this many keep up with it.
)

// A job is one check of a report against its source.
type job struct {
	contract             *contract.Contract
	sourceDir, reportDir string
	maxIssues            int
	keepReport           bool

	source *tally.Source
	report bytes.Buffer // With keepReport, it holds the very bytes that were checked.
}

// check reports the first fault in this order: reading the source, its pin,
// reading the report, the source's content, the report's content.
func (j *job) check() (*verdict, error) {
	c := j.contract
	j.source = tally.NewSource(c)
	var sourceErr error
	sourceDigest, err := readFile(j.sourceDir, c.SourceName(), func(file *jobdir.File) error {
		sourceErr = j.source.Read(file, min(runtime.GOMAXPROCS(0), maxWorkers))
		return nil
	})
	if err == nil && sourceDigest != c.SourceSHA256 {
		err = &fault.Fault{Code: fault.PinMismatch, File: c.SourceName()}
	}
	if err != nil {
		return nil, err
	}

	var comparison *tally.Comparison
	reportDigest, err := readFile(j.reportDir, c.ReportName(), func(file *jobdir.File) (err error) {
		if sourceErr == nil {
			comparison, err = j.compare(file)
		}
		return cmp.Or(sourceErr, err)
	})
	if err != nil && !errors.Is(err, sourceErr) {
		return nil, fault.InFile(err, c.ReportName(), true)
	} else if err != nil {
		return nil, err
	}
	return newVerdict(comparison, j.assignment(), sourceDigest, reportDigest), nil
}

func (j *job) compare(file *jobdir.File) (*tally.Comparison, error) {
	if file.Size() > maxReportSize {
		detail := fmt.Sprintf("it is larger than the limit of %d GiB", maxReportSize>>30)
		return nil, &fault.Fault{Code: fault.ReportTooLarge, Detail: detail}
	}
	var report io.Reader = file
	if j.keepReport {
		j.report.Grow(int(file.Size()))
		report = io.TeeReader(file, &j.report)
	}
	return j.source.Compare(report, j.maxIssues)
}

// readFile has a file parsed, and returns the digest of the whole of it.
func readFile(folder, name string, parse func(*jobdir.File) error) (digest string, err error) {
	dir, err := jobdir.Open(folder)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	file, err := dir.Open(filepath.Base(name))
	if err != nil {
		return "", err
	}
	defer file.Close()
	if isTerminal(os.Stderr) {
		defer showProgress(os.Stderr, harmless(name), file.Size(), file.Progress)()
	}
	if err := parse(file); err != nil {
		return "", cmp.Or(file.Unchanged(), err) // A half-written file is seldom good CSV.
	}
	return file.Digest()
}
