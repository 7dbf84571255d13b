package session

import "syscall"

const detachedProcess = 0x8

// detached keeps a child out of the console and process group that Hermes ends.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: detachedProcess | syscall.CREATE_NEW_PROCESS_GROUP}
}
