package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/alert"
	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

func (a *app) newAlert() *cobra.Command {
	var test, remove bool
	command := &cobra.Command{
		Use:   "alert [-- COMMAND [ARG]...]",
		Short: "Show or set a program that gets each warning, and the first refusal at each limit, on its stdin",
		Example: a.examples("alert -- hermes send --to telegram", "alert -- curl -fsS -T - https://ntfy.example/spend",
			"alert --test"),
		RunE: func(command *cobra.Command, args []string) error {
			home, err := a.home()
			switch {
			case err != nil:
				return err
			case len(args) > 0 && command.ArgsLenAtDash() != 0:
				return budget.Invalid("put -- before the command, as in `alert -- %s ...`", args[0])
			case remove && (len(args) > 0 || test):
				return budget.Invalid("give --clear by itself")
			case remove:
				err = sentinel.AlertOf(home).Clear()
			case len(args) > 0:
				err = sentinel.AlertOf(home).Set(args)
			}
			if err != nil {
				return err
			}
			return a.showAlert(sentinel.AlertOf(home), test)
		},
	}
	command.Flags().SetInterspersed(false) // Without --, the program's flags would be reported as unknown.
	command.Flags().BoolVar(&test, "test", false, "run the program now, with a test message")
	command.Flags().BoolVar(&remove, "clear", false, "remove the program")
	return command
}

// showAlert prints the alert's command, after running it if test is set.
func (a *app) showAlert(installed alert.Alert, test bool) error {
	command, err := installed.Command()
	switch {
	case err != nil:
		return err
	case test && command == nil:
		return budget.Invalid("no alert is set")
	case test:
		// The program has a session of its own, so Ctrl-C does not reach it by itself.
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		if err := installed.Run(ctx, "cost-sentinel: this is a test of the alert.", os.Stderr); err != nil {
			return err
		}
	}
	result := struct {
		Command []string `json:"command"`
	}{command}
	return a.print(result, func(w io.Writer) {
		words := make([]string, len(command))
		for i, word := range command {
			words[i] = message.Quote(word)
		}
		switch line := strings.Join(words, " "); {
		case command == nil:
			fmt.Fprintf(w, "No alert is set; %s sets one.\n", message.Shell.Command("alert -- COMMAND"))
		case test:
			fmt.Fprintf(w, "The alert ran: %s\n", line)
		default:
			fmt.Fprintf(w, "Alert: %s\nTry it with %s.\n", line, message.Shell.Command("alert --test"))
		}
	})
}

// newDeliverAlert is the process that [alert.Alert.Start] starts.
func (a *app) newDeliverAlert() *cobra.Command {
	return &cobra.Command{
		Use: alert.DeliverCommand + " DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return alert.Alert{Dir: args[0]}.Run(command.Context(), os.Getenv(alert.TextVariable), nil)
		},
	}
}
