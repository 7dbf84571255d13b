package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/session"
	"hermes-tools/zambo-receipts/internal/verify"
)

// This file holds the commands that Hermes runs.

func (a *app) newHook() *cobra.Command {
	return &cobra.Command{
		Use:   "hook",
		Short: "Record Hermes's events from standard input",
		Long: `Reads events in the shape that Hermes gives a shell hook, and answers each with one line of JSON
once it is stored. Sending happens in another process. The exit status is always 0.`,
		Example: "  zambo-receipts hook < examples/session.jsonl",
		Args:    arguments(0, 0),
		Run: func(*cobra.Command, []string) {
			if home, err := hermes.HookHome(a.profile); err != nil {
				hermes.ServeError(a.in, a.out, err)
			} else {
				session.Serve(home, a.in, a.out)
			}
		},
	}
}

const chatHelp = `/receipt              the link to this session's receipt
/receipt ID or LINK   fetch a published record and recompute it`

const maxChatBytes = 4096

// newChat answers /receipt. What was typed is untrusted, so it comes on standard input and is never parsed as flags.
func (a *app) newChat() *cobra.Command {
	var sessionID, chatKey string
	printLink := a.inProfile(func(p *session.Profile, _ []string) error {
		answer, err := p.Chat(sessionID, chatKey)
		p.Warnings = nil // They may name other people's sessions.
		if err == nil {
			_, err = fmt.Fprintln(a.out, answer)
		}
		return err
	})
	command := &cobra.Command{
		Use: "chat", Hidden: true, Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			a.err = a.out
			typed, err := io.ReadAll(io.LimitReader(a.in, maxChatBytes))
			if err != nil {
				return err
			}
			words := strings.Fields(string(typed))
			switch line := strings.Join(words, " "); {
			case line == "" || line == "status":
				return printLink(command, nil)
			case line == "help" || line == "--help" || line == "-h":
				_, err := fmt.Fprintln(a.out, chatHelp)
				return err
			case len(words) == 1 && verify.IsIDOrLink(line) || len(words) == 2 && words[0] == "verify":
				return a.verify(verify.Request{Subject: words[len(words)-1], IDOnly: true}, (*text).chatVerdict)
			}
			return errors.New("that is not a receipt id or link\n" + chatHelp)
		},
	}
	command.Flags().StringVar(&sessionID, "session", "", "the session's exact id")
	command.Flags().StringVar(&chatKey, "chat", "", "the key of the gateway's chat")
	return command
}

func (t *text) chatVerdict(v *verify.Verdict) {
	switch {
	case !v.Verified:
		t.line("The record at %s does not verify: %s.", v.Link, v.Reason)
	case v.Refused:
		t.line("The record at %s is verified as unchanged, but is of a call that Zambo refused to run.", v.Link)
	default:
		t.line("The record at %s is verified as unchanged.", v.Link)
	}
	for _, digest := range v.Binds {
		t.line("It vouches for the receipt %s.", digest)
	}
	for _, note := range v.Notes {
		t.line("Note: %s.", note)
	}
	if v.Verified {
		t.line("%s", receipt.Caveat)
	}
}
