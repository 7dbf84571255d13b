//go:build unix

package jobdir

import (
	"os"

	"golang.org/x/sys/unix"
)

// openFlags keep a FIFO that is swapped in at the last moment from blocking us.
const openFlags = os.O_RDONLY | unix.O_NONBLOCK

func stateOf(file *os.File) (state, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	//nolint:unconvert // the type of Nlink depends on the platform
	return state{size: stat.Size, modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano(), links: uint64(stat.Nlink)}, err
}
