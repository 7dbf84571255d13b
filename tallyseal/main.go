// Command tallyseal checks an agent's CSV report against a pinned source and seals the checked bytes.
package main

import (
	"os"

	"hermes-tools/tallyseal/internal/cli"
)

var version = "dev"

func main() {
	os.Exit(cli.Run(version, os.Args[1:]))
}
