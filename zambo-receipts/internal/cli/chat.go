package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/session"
	"hermes-tools/zambo-receipts/internal/verify"
)

const chatHelp = `/receipt              the link to this session's receipt
/receipt ID or LINK   fetch a published record and recompute it`

const maxChatBytes = 4096

// newChat answers /receipt. The text is untrusted, so it picks one of two actions and is never parsed as flags.
func (a *app) newChat() *cobra.Command {
	var sessionID, chatKey string
	link := a.inProfile(func(p *session.Profile, _ []string) error {
		answer, err := p.Chat(sessionID, chatKey)
		p.Problems = nil // They may name other people's sessions.
		if err == nil {
			_, err = fmt.Fprintln(a.out, answer)
		}
		return err
	})
	command := &cobra.Command{
		Use: "chat", Hidden: true, Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			a.err = a.out
			typed, err := io.ReadAll(io.LimitReader(a.in, maxChatBytes))
			if err != nil {
				return err
			}
			switch words := strings.Fields(string(typed)); {
			case len(words) == 0 || len(words) == 1 && words[0] == "status":
				return link(nil, nil)
			case len(words) == 1 && (words[0] == "help" || words[0] == "--help" || words[0] == "-h"):
				_, err := fmt.Fprintln(a.out, chatHelp)
				return err
			case len(words) == 1 && verify.IsRecord(words[0]) || len(words) == 2 && words[0] == "verify":
				return a.verify(verify.Request{Subject: words[len(words)-1], IDOnly: true})
			}
			return errors.New("that is not a receipt id or link\n" + chatHelp)
		},
	}
	command.Flags().StringVar(&sessionID, "session", "", "the session's exact id")
	command.Flags().StringVar(&chatKey, "chat", "", "the key of the gateway's chat")
	return command
}
