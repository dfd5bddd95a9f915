package kernel

import "unsafe"

// address returns where memory starts. The memory is on the heap, and its plan keeps it alive.
func address(memory []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) }

// Elements returns memory as a slice of T.
func Elements[T any](memory []byte) []T {
	var element T
	n := len(memory) / int(unsafe.Sizeof(element))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), n)
}
