package job

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/jobdir"
	"hermes-tools/tallyseal/internal/survey"
	"hermes-tools/tallyseal/internal/tally"
)

const maxReportSize = 2 << 30

// Options say how to check a report.
type Options struct {
	Source, Report string // These are paths that replace the files in the job folder. They may be empty.
	MaxIssues      int
	Explain        bool   // Explain adds cells of the files to the Result.
	SealTo         string // SealTo is the path at which a report that passes is sealed. It may be empty.
	Progress       Progress
}

// Check compares the report with the source, and seals it if the options say so.
func Check(c *contract.Contract, o Options) *Result {
	r := &Result{Task: newTask(c, o)}
	if err := r.check(c, o); err != nil {
		r.block(err, o.Explain)
	}
	return r
}

// check returns the first error in this order: reading the source, its pin, opening the report, the source's content,
// and the report's content. The agent thus learns what to write even if the source has a problem.
func (r *Result) check(c *contract.Contract, o Options) error {
	var source *tally.Source
	var sourceErr error
	folder, name := locate(c.Root, c.SourceName(), o.Source)
	sourceDigest, err := readFile(folder, name, o.Progress, func(file *jobdir.File) error {
		source, sourceErr = survey.Check(c, file)
		return nil
	})
	if source != nil {
		r.ReportColumns = source.ReportColumns()
	}
	if err == nil && sourceDigest != c.SourceSHA256 {
		err = &blocked.Error{Code: blocked.PinMismatch}
	}
	if err != nil {
		return blocked.InFile(err, r.Job.Source, false)
	}

	var comparison *tally.Comparison
	var checked []byte
	folder, name = locate(c.Root, c.ReportName(), o.Report)
	reportDigest, err := readFile(folder, name, o.Progress, func(file *jobdir.File) (err error) {
		if sourceErr != nil {
			return sourceErr
		}
		comparison, checked, err = compare(source, file, o)
		return err
	})
	if err != nil {
		if errors.Is(err, sourceErr) {
			return blocked.InFile(err, r.Job.Source, false)
		}
		return blocked.InFile(err, r.Job.Report, true)
	}

	r.Status = Fail
	verdict := &Verdict{Comparison: comparison, SourceSHA256: sourceDigest, ReportSHA256: reportDigest}
	if comparison.IssueCount == 0 {
		r.Status, verdict.SealedTo = Pass, o.SealTo
	}
	if verdict.SealedTo != "" {
		if err := jobdir.Seal(o.SealTo, checked); err != nil {
			return err
		}
	}
	if o.Explain {
		comparison.Explain()
	}
	r.Verdict, r.Counts = verdict, &comparison.Counts
	return nil
}

// compare reads the report. For a seal, it also returns the very bytes that it has checked.
func compare(source *tally.Source, file *jobdir.File, o Options) (_ *tally.Comparison, checked []byte, _ error) {
	if file.Size() > maxReportSize {
		detail := fmt.Sprintf("it is larger than the limit of %d GiB", maxReportSize>>30)
		return nil, nil, &blocked.Error{Code: blocked.ReportTooLarge, Detail: detail}
	}
	var report io.Reader = file
	var kept bytes.Buffer
	if o.SealTo != "" {
		kept.Grow(int(file.Size()))
		report = io.TeeReader(file, &kept)
	}
	comparison, err := source.Compare(report, o.MaxIssues)
	return comparison, kept.Bytes(), err
}

// locate returns the folder and the name of a file. It is in the job folder, unless the caller has given a path.
func locate(root, nameInRoot, path string) (folder, name string) {
	if path == "" {
		return root, nameInRoot
	}
	folder, _ = filepath.Split(path)
	// Unlike the job folder, this one is the caller's own choice, so it may be a link.
	if resolved, err := filepath.EvalSymlinks(folder + "."); err == nil {
		folder = resolved
	}
	return folder, filepath.Base(path)
}
