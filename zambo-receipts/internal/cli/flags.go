package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/session"
)

// This file parses the kinds of argument that several commands share.

func usageError(command *cobra.Command, err error) error {
	return session.Hinted{Err: err, Hint: fmt.Sprintf("see `%s --help`", command.CommandPath())}
}

// arguments accepts between least and most positional arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usageError(command, fmt.Errorf("wrong number of arguments; usage: %s", command.UseLine()))
		}
		return nil
	}
}

// sessionArgument lets a command's session be named by its one argument or by --session. The result is set by the time
// that the command runs. The adapter says which session is the model's with the hidden flag --own.
func (a *app) sessionArgument(command *cobra.Command) *string {
	id, flags := new(session.Latest), command.Flags()
	flags.Func("session", "the session's `ID`, or its start (default: $HERMES_SESSION_ID, else the latest)",
		func(typed string) error {
			*id = cmp.Or(typed, session.DefaultSession)
			return nil
		})
	flags.Func("own", "the caller's own session", func(own string) error {
		if a.own = own; own == "" {
			return errors.New("there is no telling which session this is, since Hermes did not say")
		}
		return nil
	})
	_ = flags.MarkHidden("own")
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) == 1 && *id == session.Latest {
			return flags.Set("session", args[0])
		}
		return arguments(0, 0)(command, args)
	}
	return id
}

// textFlag adds a flag whose value stays nil unless the flag is given.
func textFlag(command *cobra.Command, value **string, name, usage string) {
	command.Flags().Func(name, usage, func(text string) error {
		*value = &text
		return nil
	})
}

// dateFlag adds a flag for the start of a local day.
func dateFlag(command *cobra.Command, date *time.Time, name, usage string) {
	command.Flags().Func(name, usage, func(text string) (err error) {
		if *date, err = time.ParseInLocation(time.DateOnly, strings.TrimSpace(text), time.Local); err != nil {
			return fmt.Errorf("give a date such as %s", time.Now().Format(time.DateOnly))
		}
		return nil
	})
}

// keyFlag adds the repeatable flag --key. It refuses an empty value, so that an unset shell variable cannot turn off
// the check of the signer.
func keyFlag(command *cobra.Command, keys *[]string, usage string) {
	command.Flags().Func("key", usage, func(key string) error {
		key = strings.TrimSpace(key)
		*keys = append(*keys, key)
		if err := receipt.CheckKey(key); err != nil {
			return fmt.Errorf("%w; the sender's checker page shows it, and so does `%s key`", err, name)
		}
		return nil
	})
}

// hashFile hashes a delivered file. Its folder stays out of a receipt.
func hashFile(path string) (receipt.Attachment, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return receipt.Attachment{}, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return receipt.Attachment{}, err
	}
	defer file.Close()
	return receipt.NewAttachment(filepath.Base(path), file)
}
