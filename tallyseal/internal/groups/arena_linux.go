package groups

import "golang.org/x/sys/unix"

func adviseHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // A refusal costs only speed.
}
