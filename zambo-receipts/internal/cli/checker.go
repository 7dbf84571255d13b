package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/checker"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/session"
)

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
		RunE:    func(*cobra.Command, []string) error { return a.writeChecker(out, earlierKeys) },
	}
	command.Flags().StringVar(&out, "out", "", "write the page to `FILE`, which ends in .html")
	command.Flags().StringArrayVar(&earlierKeys, "key", nil, "also take this public `KEY` for yours (repeatable)")
	return command
}

func (a *app) writeChecker(out string, earlierKeys []string) error {
	if !session.IsPage(out) {
		return errors.New("--out must name a file that ends in .html, such as checker.html")
	}
	if !mayReplace(out, func(start []byte) bool { return strings.HasPrefix(string(start), checker.Start) }) {
		return hinted{fmt.Errorf("%s exists and is not a checker", out), "pick another name for --out"}
	}
	if err := checkKeys(earlierKeys); err != nil {
		return err
	}
	key, err := a.key()
	if err != nil {
		return err
	}
	keys := append([]string{key.Public}, earlierKeys...)
	err = disk.Replace(out, 0o644, func(file io.Writer) error { return checker.Write(file, keys) })
	if errors.Is(err, checker.ErrNotBuilt) {
		return hinted{checker.ErrNotBuilt, "use a released binary, or run `make install` in the source tree"}
	} else if err != nil {
		return err
	}
	return a.print(map[string]any{"out": out, "keys": keys}, func(t *text) {
		t.line("wrote %s, which checks receipts that are signed by %s", out, strings.Join(keys, " or "))
		t.line("Give it to a client once, and not together with a receipt.")
	})
}
