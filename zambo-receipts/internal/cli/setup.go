package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/session"
	"hermes-tools/zambo-receipts/plugin"
)

func (a *app) newKey() *cobra.Command {
	return &cobra.Command{
		Use:     "key",
		Short:   "Print this profile's public key",
		Long:    "Prints the key that signs this profile's receipts. Give it to whoever will run `verify --key`.",
		Example: "  zambo-receipts key",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			key, err := a.key()
			if err != nil {
				return err
			}
			return a.print(map[string]string{"key": key.Public}, func(t *text) { t.line("%s", key.Public) })
		},
	}
}

func (a *app) key() (receipt.Key, error) {
	home, _, err := a.settings()
	if home.Dir == "" { // A wrong setting does not matter here.
		return receipt.Key{}, err
	}
	return session.Key(home)
}

const disclosure = `Once it is enabled, tool names, times, sizes and salted digests go to Zambo, and each session that
Hermes closes gets a page there. Published pages are public, so no secret belongs in a summary or goal.
The setting "publish: false" keeps everything on this machine. A private signing key is stored in
profiles/.` + name + ` of the Hermes root.`

func (a *app) newInstall() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "install",
		Short: "Add the plugin to Hermes",
		Long: `Writes the adapter that Hermes loads, and moves the Python plugin of the same name aside. It runs
"hermes --version" to learn which hooks your Hermes has.

` + disclosure,
		Example: "  zambo-receipts install\n  zambo-receipts install --all-profiles",
		Args:    arguments(0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.install(all) },
	}
	command.Flags().BoolVar(&all, "all-profiles", false, "install in every profile")
	return command
}

func (a *app) install(all bool) error {
	home, err := hermes.FindHome(a.profile)
	if err != nil {
		return err
	}
	done, err := home.Install(name, a.version, plugin.Files, all)
	if err != nil {
		return err
	}
	// `hermes plugins enable` comes next and drops a key that has no value, after which its default would apply.
	if _, err := session.LoadSettings(home); err != nil {
		a.warn("mend this before you enable the plugin: " + err.Error())
	}
	return a.print(done, func(t *text) { fmt.Fprintf(t, "%s\n%s\n", done, disclosure) })
}
