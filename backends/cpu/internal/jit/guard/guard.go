// Package guard gives tests buffers that end at an inaccessible page, so that a
// kernel that reads or writes past their end crashes.
package guard

import (
	"testing"
	"unsafe"
)

// Bytes returns n zero bytes, valid until the test ends. On Unix a guard page
// follows them; elsewhere they are a plain slice.
func Bytes(t testing.TB, n int) []byte {
	t.Helper()
	return allocate(t, n)
}

// Copy returns a copy of values, which must hold no pointers, in memory from Bytes.
func Copy[T any](t testing.TB, values []T) []T {
	t.Helper()
	var element T
	bytes := Bytes(t, len(values)*int(unsafe.Sizeof(element)))
	guarded := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(values))
	copy(guarded, values)
	return guarded
}
