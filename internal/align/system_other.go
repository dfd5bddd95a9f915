//go:build !linux

package align

func preferHugePages([]byte) {}
