//go:build fleet

package e2e

import (
	"strings"

	kit "hermes-tools/cost-sentinel/internal/testkit"
)

// testFleetManual runs the blocks of docs/budget.md that TestDocs leaves out for want of a server.
// The word after "console" names the machine, and each line of output has to be as shown.
func testFleetManual(f fleet) {
	ours := strings.NewReplacer("postgres://hermes@db.example.org/budget", f.url,
		"db.example.org:5432/budget", f.server.Address+"/manual", "Europe/Berlin", kit.NoonZone)
	machines := map[string]*kit.Home{"laptop": kit.NewHome(f.T), "server": kit.NewHome(f.T)}
	record(machines["laptop"], "1", "1.25")
	record(machines["server"], "2", "2.5")
	blocks := strings.Split(ours.Replace(read(f.T, "../docs/budget.md")), "```console ")[1:]
	equal(f.T, "blocks", len(blocks), 3)
	for _, block := range blocks {
		block, _, _ = strings.Cut(block, "```")
		steps := strings.Split(block, "\n$ cost-sentinel ")
		for _, step := range steps[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			contains(f.T, machines[steps[0]].Run(strings.Fields(command)...), strings.Split(shown, "\n")...)
		}
	}
}
