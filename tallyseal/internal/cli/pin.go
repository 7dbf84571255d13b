package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/jobdir"
	"hermes-tools/tallyseal/internal/layout"
	"hermes-tools/tallyseal/internal/tally"
)

// pinOptions hold the settings that are given as flags and as DIR. They outrank those of --contract.
type pinOptions struct {
	*options
	given contract.Contract
}

type pinned struct {
	Settings *contract.Contract `json:"settings"`
	tally.Proposal
	Error string `json:"error,omitempty"`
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
	result, stopped := propose(c, o.given.Encoding != "")
	if c.SourceSHA256 == "" {
		return stopped
	}
	if stopped != nil {
		result.Error = stopped.Error()
		stopped = printedError{stopped}
	}
	if o.json {
		return cmp.Or(printJSON(result), stopped)
	}
	if !isTerminal(os.Stdout) && isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, result.notes()+result.questions())
	} else if !isTerminal(os.Stdout) && len(result.Doubts) > 0 {
		fmt.Fprintln(os.Stderr, "tallyseal: check is blocked until you pick from the choices in the settings")
	}
	return cmp.Or(printText(result.notes()+settingsYAML(c, "")+result.questions()), stopped)
}

func (o *pinOptions) contract() (*contract.Contract, error) {
	if o.settings.File != "" || o.settings.Job != "" {
		return contract.Load(o.settings, o.amend)
	}
	c := &contract.Contract{}
	if problem := o.amend(c); problem != nil {
		return nil, fmt.Errorf("--%s %s", strings.ReplaceAll(problem.Setting, "_", "-"), problem.Text)
	}
	return c, nil
}

// amend puts the flags into a contract, and validates all but what pin is about to find.
func (o *pinOptions) amend(c *contract.Contract) *contract.Problem {
	given := &o.given
	for _, names := range [][]string{given.GroupBy, given.Sum} {
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
	}
	c.Root, c.SourceSHA256 = given.Root, ""
	c.Source, c.Encoding = cmp.Or(given.Source, c.Source), cmp.Or(given.Encoding, c.Encoding)
	if given.GroupBy != nil {
		c.GroupBy = given.GroupBy
	}
	if given.Sum != nil || given.AmountColumn != "" {
		c.Sum, c.AmountColumn, c.Decimals = given.Sum, given.AmountColumn, nil
	}
	if c.GroupBy == nil && c.Summed() == nil {
		return c.OptionsProblem()
	}
	return cmp.Or(c.ColumnsProblem(), c.OptionsProblem())
}

// propose sets the pin in c whenever the source can be read as bytes, even if a fault stops it after that.
func propose(c *contract.Contract, keepEncoding bool) (_ *pinned, stopped error) {
	proposer := tally.NewProposer(c, keepEncoding)
	for err := tally.ErrReadAgain; errors.Is(err, tally.ErrReadAgain); {
		c.SourceSHA256, err = readFile(c.Root, c.SourceName(), func(file *jobdir.File) error {
			if stopped = proposer.Read(file); errors.Is(stopped, tally.ErrReadAgain) {
				return stopped
			}
			return nil
		})
		stopped = cmp.Or(err, stopped)
	}
	if f, ok := errors.AsType[*fault.Fault](stopped); ok {
		if flag := f.Setting(); flag == "encoding" || flag == "source" {
			stopped = fmt.Errorf("%w (pin takes it as --%s)", stopped, flag)
		} else if f.Line != "" {
			stopped = fmt.Errorf("%w; the row is %s", stopped, harmlessLine(f.Line))
		}
	}
	return &pinned{Settings: c, Proposal: proposer.Proposal}, stopped
}

func (p *pinned) notes() string {
	var lines []string
	switch {
	case p.Records > 0:
		lines = append(lines, fmt.Sprintf("%s in %s.", count(p.Records, "record"), count(p.Groups, "group")))
	case p.Columns != nil:
		var names []string
		for i, name := range p.Columns {
			names = append(names, cmp.Or(name, layout.Number(i)))
		}
		lines = append(lines, "Columns: "+harmlessList(names))
	}
	if p.Settings.GroupBy == nil && p.Error == "" {
		lines = append(lines, "Run pin again with --group-by and --sum.")
	}
	if lines = append(lines, p.Notes...); p.Error != "" {
		lines = append(lines, "Stopped: "+p.Error)
	}
	return "# " + strings.Join(lines, "\n# ") + "\n"
}

func (p *pinned) questions() string {
	var text strings.Builder
	for _, q := range p.Doubts {
		fmt.Fprintf(&text, "\n# Doubt (%s): %s.\n", q.Code, q.Reason)
		if q.Row != "" {
			fmt.Fprintf(&text, "# The row is %s\n", harmlessLine(q.Row))
		}
		text.WriteString("# Pick one of these. It takes the place of any setting of the same name above.\n")
		for _, choice := range q.Choices {
			text.WriteString(settingsYAML(&choice, "# "))
		}
	}
	return text.String()
}
