//go:build !unix

package alert

import (
	"os"
	"os/exec"
)

// Only Unix has process groups, so elsewhere the program's children are not stopped with it.

func detach(*exec.Cmd) {}

func killGroup(process *os.Process) error { return process.Kill() }
