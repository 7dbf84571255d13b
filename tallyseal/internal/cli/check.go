package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/jobdir"
	"hermes-tools/tallyseal/internal/tally"
)

const (
	defaultMaxIssues = 12
	maxReportSize    = 2 << 30
	maxWorkers       = 6 // the hash cannot be split, and this many keep up with it
)

// A job is one run of check or seal.
type job struct {
	*options
	contractFile string
	explain      bool
	maxIssues    uint
	out          string
}

func newJobCommand(j *job, cmd *cobra.Command) *cobra.Command {
	cmd.Long += `

The settings come from --contract, or else from plugins.entries.tallyseal.settings in the Hermes config.
The result is JSON unless it goes to a terminal.

Exit status: 0 pass; 2 fail or blocked; 1 anything else.`
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(*cobra.Command, []string) error {
		for _, flag := range []string{"contract", "out"} {
			if f := cmd.Flags().Lookup(flag); f != nil && f.Changed && f.Value.String() == "" {
				return fmt.Errorf("--%s needs a path", flag)
			}
		}
		return j.run()
	}
	cmd.Flags().StringVar(&j.contractFile, "contract", "", "read the settings from `FILE` and not from Hermes")
	return cmd
}

func newCheckCommand(o *options) *cobra.Command {
	j := &job{options: o}
	cmd := newJobCommand(j, &cobra.Command{
		Use:   "check",
		Short: "Compare report.csv with the pinned source.csv",
		Long:  "Compare every group's row count and total in report.csv with the pinned source.csv.\nNo cell is shown without --explain.",
		Example: `  tallyseal check
  tallyseal check --contract contract.yaml --explain --max-issues 0`,
	})
	cmd.Flags().BoolVar(&j.explain, "explain", false, "show a table of groups with their expected and reported values")
	cmd.Flags().UintVar(&j.maxIssues, "max-issues", defaultMaxIssues, "list at most `N` issues; 0 lists all")
	return cmd
}

func newSealCommand(o *options) *cobra.Command {
	j := &job{options: o, maxIssues: defaultMaxIssues}
	cmd := newJobCommand(j, &cobra.Command{
		Use:     "seal --out PATH",
		Short:   "Check again, and publish the checked bytes as a new file",
		Long:    "Check again and, on a pass, write the very bytes that were checked to a new file.\nNothing is ever overwritten.",
		Example: "  tallyseal seal --out sealed.csv",
	})
	cmd.Flags().StringVar(&j.out, "out", "", "the new file's `PATH`")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

func (j *job) run() error {
	var result outcome
	c, err := contract.Load(j.contractFile, j.profile)
	if err != nil {
		result = settingsBlocked(err)
	} else if result, err = j.check(c); err != nil {
		problem, ok := errors.AsType[*fault.Fault](err)
		if !ok {
			return err
		}
		result = newBlocked(problem, c, j.explain)
	}
	if j.json || !j.explain && !isTerminal(os.Stdout) {
		err = printJSON(result)
	} else {
		text := result.text()
		if j.out != "" && !result.passed() {
			text += "nothing was sealed\n"
		}
		err = printText(text)
	}
	if err == nil && !result.passed() {
		return errNo
	}
	return err
}

// check reports the first fault in this order: reading the source, its pin,
// reading the report, the source's content, the report's content.
func (j *job) check(c *contract.Contract) (*verdict, error) {
	dir, err := jobdir.Open(c.Root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()

	var source *tally.Source
	var sourceErr error
	sourceDigest, err := readFile(dir, fault.Source, func(file *jobdir.File) error {
		source, sourceErr = tally.ReadSource(file, c, min(runtime.GOMAXPROCS(0), maxWorkers))
		return nil
	})
	if err != nil {
		return nil, err
	}
	if sourceDigest != c.SourceSHA256 {
		return nil, &fault.Fault{Code: fault.PinMismatch, File: fault.Source}
	}

	var comparison *tally.Comparison
	var checked bytes.Buffer
	reportDigest, err := readFile(dir, fault.Report, func(file *jobdir.File) (err error) {
		if sourceErr == nil {
			comparison, err = j.compare(source, file, &checked)
		}
		return cmp.Or(sourceErr, err)
	})
	if err != nil {
		return nil, err
	}

	v := newVerdict(comparison, c, sourceDigest, reportDigest)
	if j.out != "" && v.passed() {
		v.SealedTo, err = j.out, jobdir.Seal(j.out, checked.Bytes())
	}
	return v, err
}

// compare keeps the bytes that it checks if they are to be sealed.
func (j *job) compare(source *tally.Source, file *jobdir.File, checked *bytes.Buffer) (*tally.Comparison, error) {
	if file.Size() > maxReportSize {
		return nil, &fault.Fault{Code: fault.ReportTooLarge, File: fault.Report, Detail: fmt.Sprintf("it is larger than the limit of %d GiB", maxReportSize>>30)}
	}
	var report io.Reader = file
	if j.out != "" {
		checked.Grow(int(file.Size()))
		report = io.TeeReader(file, checked)
	}
	comparison, err := source.Compare(report, int(min(cmp.Or(j.maxIssues, math.MaxInt), math.MaxInt)))
	if err == nil && j.explain {
		comparison.Explain()
	}
	return comparison, err
}

// readFile has a file parsed, and returns the digest of the whole of it.
func readFile(dir *jobdir.Dir, name string, parse func(*jobdir.File) error) (digest string, err error) {
	file, err := dir.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if isTerminal(os.Stderr) {
		defer showProgress(os.Stderr, name, file.Size(), file.Progress)()
	}
	if err := parse(file); err != nil {
		return "", cmp.Or(file.Unchanged(), err) // a half-written file is seldom good CSV
	}
	return file.Digest()
}
