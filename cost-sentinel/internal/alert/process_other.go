//go:build !unix

package alert

import (
	"os"
	"os/exec"
)

func detach(*exec.Cmd) {}

func killGroup(process *os.Process) error { return process.Kill() }
