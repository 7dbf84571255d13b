package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/session"
	"hermes-tools/zambo-receipts/plugin"
)

// This file holds the commands that a user runs once.

const disclosure = `Once it is enabled, tool names, times, sizes and salted digests go to Zambo, and each session that
Hermes closes gets a page there. Published pages are public, so no secret belongs in a summary or goal.
The setting "publish: false" keeps everything on this machine. A private signing key is stored in
profiles/.` + name + ` of the Hermes root.`

func (a *app) newInstall() *cobra.Command {
	var allProfiles bool
	command := &cobra.Command{
		Use:   "install",
		Short: "Add the plugin to Hermes",
		Long: `Writes the adapter that Hermes loads, and moves the Python plugin of the same name aside. It runs
"hermes --version" to learn which hooks your Hermes has.

` + disclosure,
		Example: "  zambo-receipts install\n  zambo-receipts install --all-profiles",
		Args:    arguments(0, 0),
		RunE: a.inHome(func(home hermes.Home, _ []string) error {
			done, err := home.Install(name, a.version, plugin.Files, allProfiles)
			if err != nil {
				return err
			}
			// The settings are read now, because `hermes plugins enable` comes next and deletes a key with no value.
			homes := []hermes.Home{home}
			if allProfiles {
				homes, _ = home.Profiles() // Install has just listed them too.
			}
			for _, home := range homes {
				if _, err := session.LoadSettings(home); err != nil {
					a.warn("nothing is sent until this is fixed: " + err.Error())
				}
			}
			return a.print(done, func(t *text) { fmt.Fprintf(t, "%s\n%s\n", done, disclosure) })
		}),
	}
	command.Flags().BoolVar(&allProfiles, "all-profiles", false, "install in every profile")
	return command
}

func (a *app) newKey() *cobra.Command {
	return &cobra.Command{
		Use:     "key",
		Short:   "Print this profile's public key",
		Long:    "Prints the key that signs this profile's receipts. Give it to whoever will run `verify --key`.",
		Example: "  zambo-receipts key",
		Args:    arguments(0, 0),
		RunE: a.inHome(func(home hermes.Home, _ []string) error {
			key, err := session.PublicKey(home)
			if err != nil {
				return err
			}
			return a.print(map[string]string{"key": key}, func(t *text) { t.line("%s", key) })
		}),
	}
}

func (a *app) newChecker() *cobra.Command {
	var out string
	var earlierKeys []string
	command := &cobra.Command{
		Use:   "checker --out FILE",
		Short: "Write the page on which a client checks your receipts",
		Long: `Writes one page that checks receipts in a browser, offline, and knows this profile's public key. Give
it to a client once, as you would your key, and not together with a receipt.`,
		Example: "  zambo-receipts checker --out checker.html",
		Args:    arguments(0, 0),
		RunE: a.inHome(func(home hermes.Home, _ []string) error {
			keys, err := session.WriteChecker(home, out, earlierKeys)
			if err != nil {
				return err
			}
			return a.print(map[string]any{"out": out, "keys": keys}, func(t *text) {
				t.line("wrote %s, which checks receipts that are signed by %s", out, strings.Join(keys, " or "))
				t.line("Give it to a client once, and not together with a receipt.")
			})
		}),
	}
	command.Flags().StringVar(&out, "out", "", "write the page to `FILE`, which ends in .html")
	keyFlag(command, &earlierKeys, "also accept this earlier public `KEY` of yours (repeatable)")
	return command
}
