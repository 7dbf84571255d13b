package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

const chatHelp = `/receipt              this session's receipt, and the last link
/receipt ID or LINK   fetch a published record and recompute it`

const maxChatBytes = 4096

// newChat answers /receipt. The text is untrusted, so it picks one of two actions and is never parsed as flags.
func (a *app) newChat() *cobra.Command {
	var session sessionFlag
	command := &cobra.Command{
		Use: "chat", Hidden: true, Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			a.inChat, a.err = true, a.out
			typed, err := io.ReadAll(io.LimitReader(a.in, maxChatBytes))
			if err != nil {
				return err
			}
			session.given = session.id != "" // older Hermes names none, and the latest is then the best guess
			switch words := strings.Fields(string(typed)); {
			case len(words) == 0 || len(words) == 1 && words[0] == "status":
				return a.status(session)
			case len(words) == 1 && (words[0] == "help" || words[0] == "--help" || words[0] == "-h"):
				_, err := fmt.Fprintln(a.out, chatHelp)
				return err
			case len(words) == 1 && isRecord(words[0]) || len(words) == 2 && words[0] == "verify":
				return a.verify(verifyOptions{subject: words[len(words)-1], idOnly: true})
			}
			return errors.New("that is not a receipt id or link\n" + chatHelp)
		},
	}
	session.add(command)
	return command
}
