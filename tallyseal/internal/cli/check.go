package cli

import (
	"cmp"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/job"
)

const defaultMaxIssues = 12

// checkOptions are the flags of check and seal.
type checkOptions struct {
	*options
	job       job.Options
	maxIssues uint
}

// addShared gives a command what check and seal have in common.
func (o *checkOptions) addShared(cmd *cobra.Command) *cobra.Command {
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
	cmd.Flags().StringVar(&o.job.Source, "source", "", "read the source from `FILE` and not from the job folder")
	cmd.Flags().StringVar(&o.job.Report, "report", "", "read the report from `FILE` and not from the job folder")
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
	cmd := o.addShared(&cobra.Command{
		Use:   "check",
		Short: "Compare the report with the pinned source",
		Long: `Compare every group's row count and sums in the report with the pinned source.
No cell is shown without --explain.`,
		Example: `  tallyseal check
  tallyseal check --contract contract.yaml --explain --max-issues 0
  tallyseal check --contract contract.yaml --source export.csv --report sealed.csv`,
	})
	cmd.Flags().BoolVar(&o.job.Explain, "explain", false, "show each wrong group, with expected and reported values")
	cmd.Flags().UintVar(&o.maxIssues, "max-issues", defaultMaxIssues, "list at most `N` issues; 0 lists all")
	return cmd
}

func newSealCommand(shared *options) *cobra.Command {
	o := &checkOptions{options: shared, maxIssues: defaultMaxIssues}
	cmd := o.addShared(&cobra.Command{
		Use:   "seal --out PATH",
		Short: "Check again, and publish the checked bytes as a new file",
		Long: `Check again and, on a pass, write the very bytes that were checked to a new file.
Nothing is ever overwritten.`,
		Example: "  tallyseal seal --out sealed.csv",
	})
	cmd.Flags().StringVar(&o.job.SealTo, "out", "", "the new file's `PATH`")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

func (o *checkOptions) run() error {
	result := o.check()
	var err error
	switch {
	case o.json || !o.job.Explain && !isTerminal(os.Stdout):
		err = printJSON(result)
	case o.job.SealTo != "" && result.Status != job.Pass:
		err = printText(resultText(result) + "nothing was sealed\n")
	default:
		err = printText(resultText(result))
	}
	if err == nil && result.Status != job.Pass {
		return errNotPassed
	}
	return err
}

func (o *checkOptions) check() *job.Result {
	c, err := contract.Load(o.settings, o.validate)
	if err != nil {
		return job.BadSettings(err)
	}
	o.job.MaxIssues, o.job.Progress = math.MaxInt, progressOnTerminal()
	if o.maxIssues > 0 {
		o.job.MaxIssues = int(min(o.maxIssues, math.MaxInt))
	}
	return job.Check(c, o.job)
}

func (o *checkOptions) validate(c *contract.Contract) *hermes.SettingError {
	var badRoot *hermes.SettingError
	if o.job.Source == "" || o.job.Report == "" {
		badRoot = c.ValidateRoot()
	}
	return cmp.Or(badRoot, c.ValidatePin(), c.ValidateColumns(), c.ValidateOptions())
}
