//go:build ((unix && amd64) || ((linux || (darwin && !ios)) && arm64)) && !nojit

package jit

import (
	"errors"

	"golang.org/x/sys/unix"
)

// mapSealed returns a copy of code that can be read and executed, but not written.
func mapSealed(code []byte) ([]byte, error) {
	pages, err := unix.Mmap(-1, 0, len(code), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	copy(pages, code)
	if err := unix.Mprotect(pages, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		return nil, errors.Join(err, unmap(pages))
	}
	return pages, nil
}

func unmap(pages []byte) error { return unix.Munmap(pages) }
