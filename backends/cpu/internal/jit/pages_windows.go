//go:build amd64 && !nojit

package jit

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

// mapSealed returns a copy of code that can be read and executed, but not written.
func mapSealed(code []byte) ([]byte, error) {
	size := uintptr(len(code))
	address, err := windows.VirtualAlloc(0, size, windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	pages := unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size) // outside Go's heap, so it never moves
	copy(pages, code)
	var previous uint32
	if err := windows.VirtualProtect(address, size, windows.PAGE_EXECUTE_READ, &previous); err != nil {
		return nil, errors.Join(err, unmap(pages))
	}
	return pages, nil
}

func unmap(pages []byte) error {
	return windows.VirtualFree(uintptr(unsafe.Pointer(&pages[0])), 0, windows.MEM_RELEASE)
}
