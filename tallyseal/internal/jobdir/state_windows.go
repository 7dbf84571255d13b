package jobdir

import (
	"os"
	"syscall"
)

const openFlags = os.O_RDONLY

func stateOf(file *os.File) (state, error) {
	var info syscall.ByHandleFileInformation
	err := syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &info)
	size := int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow)
	return state{size: size, modified: info.LastWriteTime.Nanoseconds(), links: uint64(info.NumberOfLinks)}, err
}
