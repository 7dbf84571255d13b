package cli

import (
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/message"
)

const maxChatBytes = 4096

// newChat runs the text after /cost, which it takes on stdin. Anyone in a chat may have typed it, so it reaches only
// the commands of newRoot, which have no -p and take no path, address or program.
func (a *app) newChat() *cobra.Command {
	return &cobra.Command{
		Use: "chat", Hidden: true, Args: noArgs,
		RunE: func(*cobra.Command, []string) error {
			text, err := io.ReadAll(io.LimitReader(a.Stdin, maxChatBytes+1))
			if err != nil {
				return err
			}
			if len(text) > maxChatBytes {
				return budget.Invalid("a /cost command has at most %d bytes", maxChatBytes)
			}
			chat := &app{Env: a.Env, profile: a.profile, program: message.Chat}
			chat.Stderr = a.Stdout // A chat has no separate place for errors.
			root := chat.newRoot()
			root.CompletionOptions.DisableDefaultCmd = true
			root.Long = "Further commands work only in a shell, where `cost-sentinel --help` lists them."
			if chat.execute(root, chatArguments(root, string(text))) == 1 {
				return errShown
			}
			return nil
		},
	}
}

// chatArguments returns the arguments that a chat's text stands for. No text or "?" asks for the status, and an
// unknown command asks for help.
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

// splitWords splits text at the spaces outside quotes. It first undoes what phones do to typing, which is to make
// quotes curly and to turn -- into a dash.
func splitWords(text string) (words []string) {
	text = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, " —", " --", " –", " --").Replace(text)
	word := regexp.MustCompile(`(?:'[^']*'?|"[^"]*"?|[^\s\pZ'"])+`)
	quoted := regexp.MustCompile(`'([^']*)'?|"([^"]*)"?`) // A quote that is left open ends with the text.
	for _, found := range word.FindAllString(strings.TrimSpace(text), -1) {
		words = append(words, quoted.ReplaceAllString(found, "$1$2"))
	}
	return words
}
