package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
)

func (a *app) examples(commands ...string) string {
	prefix := "  " + string(a.program) + " "
	return prefix + strings.Join(commands, "\n"+prefix)
}

// takes is cobra.ExactArgs with a message that says what the arguments are. It quotes none, since the URL of a database
// can hold a password.
func takes(count int, what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != count {
			return fmt.Errorf("%s takes %s", command.Name(), what)
		}
		return nil
	}
}

var noArgs = takes(0, "no arguments")

// explainNegativeAmount replaces the error that the parser gives when it takes a negative amount for a flag.
func explainNegativeAmount(_ *cobra.Command, err error) error {
	if match := regexp.MustCompile(` in -\$?([.\d]\S*)$`).FindStringSubmatch(err.Error()); match != nil {
		_, err = budget.ParseUserUSD("-" + match[1])
	}
	return err
}

// addDateFlag adds a flag that takes a day as YYYY-MM-DD.
func addDateFlag(command *cobra.Command, day *string, name, usage string) {
	command.Flags().Func(name, usage, func(text string) error {
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return errors.New("write a date such as 2026-12-15")
		}
		*day = text
		return nil
	})
}

func (a *app) addCSVFlag(command *cobra.Command, usage string) {
	command.Flags().BoolVar(&a.csv, "csv", false, usage)
	command.PreRunE = func(*cobra.Command, []string) error {
		if a.csv && a.json {
			return budget.Invalid("give --json or --csv, not both")
		}
		return nil
	}
}

// oneOf returns the choice that a word names, in upper or lower case. The error calls the word what.
func oneOf[T ~string](what, word string, choices ...T) (T, error) {
	var names []string
	for _, choice := range choices {
		if strings.EqualFold(word, string(choice)) {
			return choice, nil
		}
		names = append(names, string(choice))
	}
	last := len(names) - 1
	return "", budget.Invalid("%s takes %s or %s, not %q", what, strings.Join(names[:last], ", "), names[last], word)
}
