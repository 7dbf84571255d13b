// Command zambo-receipts gives every Hermes session a receipt that a stranger can check.
package main

import (
	"os"

	"hermes-tools/zambo-receipts/internal/cli"
)

var version = "dev"

func main() { os.Exit(cli.Main(version, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
