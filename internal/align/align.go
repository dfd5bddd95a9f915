// Package align allocates memory that starts on a cache line.
package align

import "unsafe"

// Line is the alignment, in bytes: a cache line, and the widest vector.
const Line = 64

// Up returns n rounded up to whole cache lines.
func Up(n int) int { return (n + Line - 1) &^ (Line - 1) }

// Bytes returns n zero bytes that start on a cache line.
func Bytes(n int) []byte {
	block := make([]byte, n+Line)
	skip := int(-uintptr(unsafe.Pointer(&block[0])) % Line)
	return block[skip : skip+n]
}
