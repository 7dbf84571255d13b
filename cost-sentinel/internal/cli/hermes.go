package cli

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/cost-sentinel/plugin"
	"hermes-tools/shared/hermes"
)

func (a *app) newInstall() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:     "install",
		Short:   "Write the Hermes plugin into a profile, and take over the Python plugin's ledgers",
		Args:    cobra.NoArgs,
		Example: a.examples("install --all-profiles"),
		RunE: func(*cobra.Command, []string) error {
			// The ledger is migrated here, where nobody waits for a gate.
			return a.with(func(s *sentinel.Sentinel) error {
				done, err := s.Home.Install(sentinel.Name, a.Version, plugin.Files(), all)
				if err != nil {
					return err
				}
				return a.print(done, func(w io.Writer) { fmt.Fprint(w, done) })
			})
		},
	}
	command.Flags().BoolVar(&all, "all-profiles", false, "install in every profile")
	return command
}

func (a *app) newHook() *cobra.Command {
	return &cobra.Command{
		Use:     "hook",
		Short:   "Answer Hermes's events: JSON objects on stdin, a line for each on stdout",
		Args:    cobra.NoArgs,
		Example: a.examples("hook < event.json"),
		Run: func(*cobra.Command, []string) {
			home, err := hermes.HookHome(a.profile)
			if err != nil {
				hermes.ServeError(a.Stdin, a.Stdout, err)
				return
			}
			sentinel.NewHook(home, a.Now).Serve(a.Stdin, a.Stdout)
		},
	}
}

const maxChatBytes = 4096

// newChat runs the text after /cost. Its commands are built without -p, install, fleet, alert and hook,
// and none of them takes a path.
func (a *app) newChat() *cobra.Command {
	return &cobra.Command{
		Use: "chat", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			text, err := io.ReadAll(io.LimitReader(a.Stdin, maxChatBytes+1))
			if err != nil {
				return err
			} else if len(text) > maxChatBytes {
				return budget.Invalid("a /cost command has at most %d bytes", maxChatBytes)
			}
			chat := &app{Env: a.Env, profile: a.profile, program: message.Chat}
			chat.Stderr = a.Stdout // A chat has one channel.
			root := chat.newRoot()
			root.CompletionOptions.DisableDefaultCmd = true
			root.Long, root.Short = "", ""
			if chat.execute(root, chatArguments(root, string(text))) == 1 {
				return errShown
			}
			return nil
		},
	}
}

// chatArguments gives the status for nothing and for ?, and the help for an unknown word.
func chatArguments(root *cobra.Command, text string) []string {
	words := splitWords(text)
	if len(words) == 0 || words[0] == "?" {
		return nil
	}
	words[0] = strings.ToLower(words[0])
	for _, command := range root.Commands() {
		if command.Name() == words[0] {
			return words
		}
	}
	return []string{"--help"}
}

// splitWords splits at spaces outside quotes. Phones turn quotes into curly ones, and -- into a dash.
func splitWords(text string) (words []string) {
	text = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, " —", " --", " –", " --").Replace(text)
	word := regexp.MustCompile(`(?:'[^']*'?|"[^"]*"?|[^\s\pZ'"])+`)
	quoted := regexp.MustCompile(`'([^']*)'?|"([^"]*)"?`) // A quote that is left open ends with the text.
	for _, found := range word.FindAllString(strings.TrimSpace(text), -1) {
		words = append(words, quoted.ReplaceAllString(found, "$1$2"))
	}
	return words
}
