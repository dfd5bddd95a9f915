package jit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sumTo stores in Args[1] the sum of the integers from 1 to Args[0].
var sumTo = func() []byte {
	if runtime.GOARCH == "arm64" {
		return []byte{
			0x01, 0x00, 0x40, 0xF9, // ldr x1, [x0]
			0x1A, 0x00, 0x80, 0xD2, // mov x26, #0
			0x5A, 0x03, 0x01, 0x8B, // add x26, x26, x1
			0x21, 0x04, 0x00, 0xF1, // subs x1, x1, #1
			0xC1, 0xFF, 0xFF, 0x54, // b.ne back to the add
			0x1A, 0x04, 0x00, 0xF9, // str x26, [x0, #8]
			0xC0, 0x03, 0x5F, 0xD6, // ret
		}
	}
	return []byte{
		0x48, 0x8B, 0x0F, // mov rcx, [rdi]
		0x4D, 0x31, 0xFF, // xor r15, r15
		0x49, 0x01, 0xCF, // add r15, rcx
		0x48, 0xFF, 0xC9, // dec rcx
		0x75, 0xF8, // jnz back to the add
		0x4C, 0x89, 0x7F, 0x08, // mov [rdi+8], r15
		0x66, 0x45, 0x0F, 0x76, 0xFF, // pcmpeqd xmm15, xmm15, which Go expects to be zero
		0xC3, // ret
	}
}()

func load(t *testing.T) *Kernel {
	t.Helper()
	if !Available() {
		t.Skip("generated code cannot run here")
	}
	k, err := Load(sumTo)
	require.NoError(t, err)
	return k
}

func TestLoadFailsOnlyWhenUnavailableOrEmpty(t *testing.T) {
	_, err := Load(nil)
	require.ErrorContains(t, err, "no code")
	_, err = Load(sumTo)
	assert.Equal(t, Available(), err == nil)
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	}
}

func TestCallDoesNotAllocate(t *testing.T) {
	k := load(t)
	var sum uintptr
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		f := Frame{Args: [MaxArgs]uintptr{10}}
		k.Call(&f)
		sum = f.Args[1]
	}))
	assert.EqualValues(t, 55, sum)
}

func TestFrameHoldsAnAlignedSpillArea(t *testing.T) {
	assert.EqualValues(t, SpillOffset+SpillAlign+SpillBytes, unsafe.Sizeof(Frame{}))
}

func TestPagesAreSealed(t *testing.T) {
	k := load(t)
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Skip("cannot list this process's mappings:", err)
	}
	var permissions string
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		var mode string
		_, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode)
		require.NoError(t, err)
		if entry := uintptr(unsafe.Pointer(k.entry)); start <= entry && entry < end {
			permissions = mode
		}
	}
	assert.Equal(t, "r-xp", permissions)
}

func TestUnreachableKernelsAreUnmapped(t *testing.T) {
	kept := load(t)
	for range 100 {
		load(t)
	}
	require.Eventually(t, func() bool {
		runtime.GC()
		return MappedBytes() == int64(os.Getpagesize())
	}, time.Minute, time.Millisecond)
	f := Frame{Args: [MaxArgs]uintptr{3}}
	kept.Call(&f)
	assert.EqualValues(t, 6, f.Args[1])
}

func TestKernelsSurviveProfilingAndCollection(t *testing.T) {
	load(t)
	if pprof.StartCPUProfile(io.Discard) == nil { // it fails if the test is being profiled already
		defer pprof.StopCPUProfile()
	}
	var workers sync.WaitGroup
	for range 3 {
		workers.Go(func() {
			const n = 60_000
			for i := range 3000 {
				k, err := Load(sumTo)
				if !assert.NoError(t, err) {
					return
				}
				f := Frame{Args: [MaxArgs]uintptr{n}}
				k.Call(&f) // its last use, so only Call keeps the pages
				assert.EqualValues(t, n*(n+1)/2, f.Args[1])
				if i%20 == 0 {
					runtime.GC()
				}
			}
		})
	}
	workers.Wait()
}
