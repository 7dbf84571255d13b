// Command cost-sentinel keeps a budget for Hermes Agent's model calls.
package main

import (
	"os"
	"time"

	"hermes-tools/cost-sentinel/internal/cli"
)

var version = "dev"

func main() {
	os.Exit(cli.Run(cli.Env{Version: version, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Now: time.Now}, os.Args[1:]))
}
