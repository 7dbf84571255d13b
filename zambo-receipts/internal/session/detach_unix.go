//go:build unix

package session

import "syscall"

// detached keeps a child out of the process group that Hermes kills.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
