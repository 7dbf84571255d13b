package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/session"
)

func (a *app) settings() (hermes.Home, session.Settings, error) {
	home, err := hermes.FindHome(a.profile)
	if err != nil {
		return home, session.Settings{}, err
	}
	settings, err := session.LoadSettings(home)
	return home, settings, err
}

// inProfile makes a command's run function of one that needs the profile open.
func (a *app) inProfile(run func(p *session.Profile, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		home, settings, err := a.settings()
		if err != nil {
			return err
		}
		p, err := session.Open(home, settings)
		if err != nil {
			return hinted{err, strings.Join(hermes.ReadBacklog(home.PendingDir(name)).Lines(), " ")}
		}
		defer p.Close()
		err = run(p, args)
		if problems := errors.Join(p.Problems...); problems != nil {
			a.warn(problems.Error())
		}
		return err
	}
}

// ownSession refers to the session in whose terminal we run, if any.
func ownSession() session.Ref { return session.Ref{Own: os.Getenv("HERMES_SESSION_ID")} }

// sessionFlags adds --session, and the hidden --own with which the adapter names the model's session.
func sessionFlags(command *cobra.Command, ref *session.Ref) {
	*ref = ownSession()
	flags := command.Flags()
	flags.Func("session", "the session's `ID`, or the start of it (default: $HERMES_SESSION_ID, else the latest)",
		func(id string) error {
			*ref = session.Typed(id)
			return nil
		})
	flags.Func("own", "the caller's own session", func(id string) error {
		if *ref = (session.Ref{Own: id}); id == "" {
			return errors.New("there is no telling which session this is, since Hermes did not say")
		}
		return nil
	})
	_ = flags.MarkHidden("own")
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
