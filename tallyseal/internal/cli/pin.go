package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/job"
)

// pinOptions hold the settings that are given as flags and as DIR. They outrank those of --contract.
type pinOptions struct {
	*options
	given contract.Contract
}

func newPinCommand(shared *options) *cobra.Command {
	o := &pinOptions{options: shared}
	cmd := &cobra.Command{
		Use:   "pin DIR",
		Short: "Hash and read the source in DIR, and print its settings as YAML",
		Long: `Hash and read the source in DIR, and print the settings that it needs as YAML, with notes to review.
With no columns to group and add up, list its columns.

--contract takes the job from an earlier or partial contract, and finds the pin and the file's format afresh.
Where the source leaves a doubt, pin shows the row and the choices as comments, and decides nothing.

Keep the settings where the agent cannot write: in a file for --contract, or under
plugins.entries.tallyseal.settings in the Hermes config.`,
		Example: `  tallyseal pin march
  tallyseal pin march --group-by 'month(Date),Currency' --sum Gross,Fee > march.yaml
  tallyseal pin april --contract march.yaml > april.yaml`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.given.Root, err = filepath.Abs(args[0]); err != nil {
				return err
			}
			if err := refuseEmptyPaths(cmd, "contract", "source"); err != nil {
				return err
			}
			return o.run()
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.given.GroupBy, "group-by", nil, "the 1 to 4 `COLUMNS` of a key, such as month(Date)")
	flags.StringSliceVar(&o.given.Sum, "sum", nil, "the 1 to 8 `COLUMNS` to add up")
	flags.StringVar(&o.given.AmountColumn, "amount-column", "", "the one `COLUMN` to add up in minor units")
	flags.StringVar(&o.given.Source, "source", "", "the source's file `NAME` in DIR (default source.csv)")
	flags.StringVar(&o.given.Encoding, "encoding", "", "the source's encoding, such as windows-1252 (default UTF-8)")
	flags.StringVar(&o.settings.File, "contract", "", "take the job from the contract in `FILE`")
	flags.StringVar(&o.settings.Job, "job", "", "take the job `NAME` from those in the contract")
	cmd.MarkFlagsMutuallyExclusive("sum", "amount-column")
	return cmd
}

func (o *pinOptions) run() error {
	c, err := o.contract()
	if err != nil {
		return err
	}
	c.Name = "" // What is printed is a whole contract, and no longer one of several.
	result, err := job.Pin(c, o.given.Encoding != "", progressOnTerminal())
	err = addPinDetails(err)
	if result == nil {
		return err
	}
	if err != nil {
		result.Error, err = err.Error(), printedError{err}
	}
	if o.json {
		return cmp.Or(printJSON(result), err)
	}
	switch {
	case isTerminal(os.Stdout):
	case isTerminal(os.Stderr): // The settings go to a file, and the operator should still see the notes.
		fmt.Fprint(os.Stderr, notesYAML(result)+doubtsYAML(result))
	case len(result.Doubts) > 0:
		fmt.Fprintln(os.Stderr, "tallyseal: check is blocked until you pick from the choices in the settings")
	}
	return cmp.Or(printText(notesYAML(result)+settingsYAML(c, "")+doubtsYAML(result)), err)
}

func (o *pinOptions) contract() (*contract.Contract, error) {
	if o.settings.File != "" || o.settings.Job != "" {
		return contract.Load(o.settings, func(c *contract.Contract) *hermes.SettingError {
			if c.IsEmpty() {
				const problem = "has no settings; a shell empties the file if pin's output is redirected to it"
				return &hermes.SettingError{Key: "--contract", Problem: problem}
			}
			return o.applyFlags(c)
		})
	}
	c := &contract.Contract{}
	if wrong := o.applyFlags(c); wrong != nil {
		return nil, fmt.Errorf("--%s %s", strings.ReplaceAll(wrong.Key, "_", "-"), wrong.Problem)
	}
	return c, nil
}

// applyFlags puts the flags into a contract, and validates all but what pin is about to find.
func (o *pinOptions) applyFlags(c *contract.Contract) *hermes.SettingError {
	given := &o.given
	for _, names := range [][]string{given.GroupBy, given.Sum} {
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
	}
	c.Root = given.Root
	c.Source, c.Encoding = cmp.Or(given.Source, c.Source), cmp.Or(given.Encoding, c.Encoding)
	if given.GroupBy != nil {
		c.GroupBy = given.GroupBy
	}
	if given.Sum != nil || given.AmountColumn != "" {
		c.Sum, c.AmountColumn, c.Decimals = given.Sum, given.AmountColumn, nil
	}
	if c.GroupBy == nil && c.SumColumns() == nil {
		return c.ValidateOptions()
	}
	return cmp.Or(c.ValidateColumns(), c.ValidateOptions())
}

// addPinDetails adds to an error what only the operator should be told: the flag to use, or the text of the row.
func addPinDetails(err error) error {
	switch e := blocked.As(err); {
	case e == nil:
	case e.Setting() == "encoding" || e.Setting() == "source":
		return fmt.Errorf("%w (pin takes it as --%s)", err, e.Setting())
	case e.Line != "":
		return fmt.Errorf("%w; the row is %s", err, printableLine(e.Line))
	}
	return err
}
