package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/jobdir"
	"hermes-tools/tallyseal/internal/tally"
)

type pinned struct {
	Settings *contract.Contract `json:"settings"`
	*tally.Proposal
}

func newPinCommand(o *options) *cobra.Command {
	c := &contract.Contract{}
	cmd := &cobra.Command{
		Use:   "pin DIR",
		Short: "Hash and read DIR/source.csv, and print its settings as YAML",
		Long: `Hash and read DIR/source.csv, and print the settings that it needs as YAML, with notes to review.
Without --group-by and --amount-column, list its columns.

Keep the settings where the agent cannot write: in a file for --contract, or under
plugins.entries.tallyseal.settings in the Hermes config.`,
		Example: `  tallyseal pin job
  tallyseal pin job --group-by region,team --amount-column amount > contract.yaml`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			result, err := pin(args[0], c)
			if err != nil {
				return err
			}
			if o.json {
				return printJSON(result)
			}
			if !isTerminal(os.Stdout) && isTerminal(os.Stderr) {
				fmt.Fprint(os.Stderr, result.comments())
			}
			return printText(result.comments() + settingsYAML(c))
		},
	}
	cmd.Flags().StringSliceVar(&c.GroupBy, "group-by", nil, "the 1 to 4 `COLUMNS` that make a group's key")
	cmd.Flags().StringVar(&c.AmountColumn, "amount-column", "", "the `COLUMN` to add up")
	cmd.Flags().StringVar(&c.Encoding, "encoding", "", "the source's encoding, such as windows-1252 (default UTF-8, or what its byte order mark says)")
	cmd.MarkFlagsRequiredTogether("group-by", "amount-column")
	return cmd
}

func pin(folder string, c *contract.Contract) (result pinned, err error) {
	for i, name := range c.GroupBy {
		c.GroupBy[i] = strings.TrimSpace(name)
	}
	if key, problem := c.ColumnsProblem(); key != "" && (c.GroupBy != nil || c.AmountColumn != "") {
		return result, fmt.Errorf("--%s %s", strings.ReplaceAll(key, "_", "-"), problem)
	}
	if c.Root, err = filepath.Abs(folder); err != nil {
		return result, err
	}
	dir, err := jobdir.Open(c.Root)
	if err != nil {
		return result, err
	}
	defer dir.Close()
	result.Settings = c
	c.SourceSHA256, err = readFile(dir, fault.Source, func(file *jobdir.File) (err error) {
		result.Proposal, err = tally.Propose(file, c)
		return err
	})
	if f, ok := errors.AsType[*fault.Fault](err); ok && f.Setting() == "encoding" {
		err = fmt.Errorf("%w (pin takes it as --encoding)", err)
	}
	return result, err
}

func (p pinned) comments() string {
	if p.Records == 0 {
		return fmt.Sprintf("# Columns: %s\n# Run pin again with --group-by and --amount-column.\n", harmlessList(p.Columns))
	}
	text := fmt.Sprintf("# %s in %s.\n", count(p.Records, "record"), count(p.Groups, "group"))
	for _, note := range p.Notes {
		text += "# " + note + "\n"
	}
	return text
}

// settingsYAML quotes all text, so that Hermes cannot take a name or a digest for a boolean or a number.
func settingsYAML(c *contract.Contract) string {
	var text strings.Builder
	for field, value := range reflect.ValueOf(*c).Fields() {
		if value.IsZero() {
			continue
		}
		written := fmt.Sprint(reflect.Indirect(value))
		switch v := value.Interface().(type) {
		case string:
			written = strconv.Quote(v)
		case []string:
			written = "[" + joinWith(v, strconv.Quote) + "]"
		}
		fmt.Fprintf(&text, "%s: %s\n", field.Tag.Get("yaml"), written)
	}
	return text.String()
}
