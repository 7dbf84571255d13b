// Command cost-sentinel keeps a budget for Hermes Agent's model calls.
package main

import (
	"os"
	"time"

	"hermes-tools/cost-sentinel/internal/cli"
)

var version = "dev"

func main() {
	env := cli.Env{Version: version, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Now: time.Now}
	os.Exit(cli.Run(env, os.Args[1:]))
}
