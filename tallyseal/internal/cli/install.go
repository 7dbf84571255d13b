package cli

import (
	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/plugin"
)

func newInstallCommand(o *options, version string) *cobra.Command {
	var allProfiles bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Write the plugin that lets Hermes call this binary",
		Long: `Write the plugin that lets Hermes call this binary. Run it again after moving or upgrading the binary.
Another plugin of the same name is moved aside. The Hermes config is never changed.`,
		Example: "  tallyseal install && hermes plugins enable tallyseal",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return install(o, version, allProfiles) },
	}
	cmd.Flags().BoolVar(&allProfiles, "all-profiles", false, "install in every profile")
	return cmd
}

func install(o *options, version string, allProfiles bool) error {
	home, err := hermes.FindHome(o.settings.Profile)
	if err != nil {
		return err
	}
	done, err := home.Install(contract.Plugin, version, plugin.Files, allProfiles)
	if err != nil {
		return err
	}
	if o.json {
		return printJSON(done)
	}
	return printText(done.String())
}
