//go:build unix

package guard_test

import (
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/backends/cpu/internal/jit/guard"
)

func TestTheNextByteFaults(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	for _, n := range []int{1, 7, 4096, 10_000} {
		bytes := guard.Bytes(t, n)
		assert.Equal(t, make([]byte, n), bytes)
		bytes[0], bytes[n-1] = 1, 1
		assert.Panics(t, func() { *(*byte)(unsafe.Add(unsafe.Pointer(&bytes[n-1]), 1)) = 1 })
	}
}

func TestCopy(t *testing.T) {
	for _, values := range [][]float64{{}, {1, 2, 3}} {
		assert.Equal(t, values, guard.Copy(t, values))
	}
}
