//go:build unix

package alert

import (
	"os"
	"os/exec"
	"syscall"
)

// detach gives a command a session of its own, so that signals to its parent's process group do not reach it.
func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// killGroup ends a detached process and the children that it has started.
func killGroup(process *os.Process) error { return syscall.Kill(-process.Pid, syscall.SIGKILL) }
