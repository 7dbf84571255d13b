package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/jobdir"
)

const defaultMaxIssues = 12

// checkOptions are the flags of check and seal.
type checkOptions struct {
	*options
	source, report string
	explain        bool
	maxIssues      uint
	out            string
}

func (o *checkOptions) complete(cmd *cobra.Command) *cobra.Command {
	cmd.Long += `

The settings come from --contract, or else from plugins.entries.tallyseal.settings in the Hermes config.
The result is JSON unless it goes to a terminal.

Exit status: 0 pass; 2 fail or blocked; 1 anything else.`
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := refuseEmptyPaths(cmd, "contract", "source", "report", "out"); err != nil {
			return err
		}
		return o.run()
	}
	cmd.Flags().StringVar(&o.settings.File, "contract", "", "read the settings from `FILE` and not from Hermes")
	cmd.Flags().StringVar(&o.settings.Job, "job", "", "use the settings of the job `NAME`")
	cmd.Flags().StringVar(&o.source, "source", "", "read the source from `FILE` and not from the job folder")
	cmd.Flags().StringVar(&o.report, "report", "", "read the report from `FILE` and not from the job folder")
	return cmd
}

func refuseEmptyPaths(cmd *cobra.Command, flags ...string) error {
	for _, flag := range flags {
		if f := cmd.Flags().Lookup(flag); f != nil && f.Changed && f.Value.String() == "" {
			return fmt.Errorf("--%s needs a path", flag)
		}
	}
	return nil
}

func newCheckCommand(shared *options) *cobra.Command {
	o := &checkOptions{options: shared}
	cmd := o.complete(&cobra.Command{
		Use:   "check",
		Short: "Compare the report with the pinned source",
		Long: `Compare every group's row count and sums in the report with the pinned source.
No cell is shown without --explain.`,
		Example: `  tallyseal check
  tallyseal check --contract contract.yaml --explain --max-issues 0
  tallyseal check --contract contract.yaml --source export.csv --report sealed.csv`,
	})
	cmd.Flags().BoolVar(&o.explain, "explain", false, "show a table of groups with their expected and reported values")
	cmd.Flags().UintVar(&o.maxIssues, "max-issues", defaultMaxIssues, "list at most `N` issues; 0 lists all")
	return cmd
}

func newSealCommand(shared *options) *cobra.Command {
	o := &checkOptions{options: shared, maxIssues: defaultMaxIssues}
	cmd := o.complete(&cobra.Command{
		Use:   "seal --out PATH",
		Short: "Check again, and publish the checked bytes as a new file",
		Long: `Check again and, on a pass, write the very bytes that were checked to a new file.
Nothing is ever overwritten.`,
		Example: "  tallyseal seal --out sealed.csv",
	})
	cmd.Flags().StringVar(&o.out, "out", "", "the new file's `PATH`")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

func (o *checkOptions) run() error {
	result, err := o.check()
	if err != nil {
		return err
	}
	if o.json || !o.explain && !isTerminal(os.Stdout) {
		err = printJSON(result)
	} else if o.out != "" && !result.passed() {
		err = printText(result.text() + "nothing was sealed\n")
	} else {
		err = printText(result.text())
	}
	if err == nil && !result.passed() {
		return errNotPassed
	}
	return err
}

func (o *checkOptions) check() (outcome, error) {
	c, err := contract.Load(o.settings, o.validate)
	if err != nil {
		return settingsBlocked(err), nil
	}
	j := &job{contract: c, maxIssues: int(min(cmp.Or(o.maxIssues, math.MaxInt), math.MaxInt)), keepReport: o.out != ""}
	j.sourceDir, j.reportDir = elsewhere(o.source, &c.Source, c.Root), elsewhere(o.report, &c.Report, c.Root)
	v, err := j.check()
	if err == nil && o.out != "" && v.passed() {
		v.SealedTo, err = o.out, jobdir.Seal(o.out, j.report.Bytes())
	}
	if f, ok := errors.AsType[*fault.Fault](err); ok {
		return newBlocked(f, j.assignment(), o.explain), nil
	} else if err == nil && o.explain {
		v.Explain()
	}
	return v, err
}

func (o *checkOptions) validate(c *contract.Contract) *contract.Problem {
	var root *contract.Problem
	if o.source == "" || o.report == "" {
		root = c.RootProblem()
	}
	return cmp.Or(root, c.PinProblem(), c.ColumnsProblem(), c.OptionsProblem())
}

// elsewhere returns the folder of a file. If a flag gives its path, that also replaces its name in the contract.
func elsewhere(path string, name *string, root string) (folder string) {
	if path == "" {
		return root
	}
	*name = path
	folder, _ = filepath.Split(path)
	// Unlike the job folder, this one is the caller's own choice, so it may be a link.
	if resolved, err := filepath.EvalSymlinks(folder + "."); err == nil {
		return resolved
	}
	return folder
}
