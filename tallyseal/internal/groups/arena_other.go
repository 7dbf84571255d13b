//go:build !linux

package groups

func adviseHugePages([]byte) {}
