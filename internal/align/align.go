// Package align allocates the memory of tensors, which starts on a cache line, and refuses what
// the machine has no room for.
package align

import (
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Line is the alignment, in bytes: a cache line, and the widest vector.
const Line = 64

// Up returns n rounded up to whole cache lines.
func Up(n int) int { return (n + Line - 1) &^ (Line - 1) }

// Bytes returns n bytes that start on a cache line. They may hold anything.
func Bytes(n int) []byte {
	churn(n + Line)
	block := uncleared(n + Line)
	if n >= minHuge {
		preferHugePages(block)
	}
	return aligned(block, Line)[:n]
}

// Resident is like [Allocate], for memory that will be used again and again. All cores touch its pages, so that the
// system provides them now, and then lets the system join them into huge ones in its own time.
func Resident(n int) ([]byte, error) { return admit(n, touched) }

func touched(n int) []byte {
	block := uncleared(n + Line)
	var taken atomic.Int64
	var cores sync.WaitGroup
	touch := func() {
		for end := taken.Add(touchedAtOnce); end-touchedAtOnce < int64(n); end = taken.Add(touchedAtOnce) {
			for i := end - touchedAtOnce; i < min(end, int64(n)); i += smallPage {
				block[i] = 0
			}
		}
	}
	for range min(runtime.GOMAXPROCS(0), n/touchedAtOnce) - 1 {
		cores.Go(touch)
	}
	touch()
	cores.Wait()
	preferHugePages(block)
	return aligned(block, Line)[:n]
}

const smallPage, touchedAtOnce = 4 << 10, 2 << 20

// minHuge is the least size at which huge pages repay their first touch, which is slow in some
// virtual machines.
const minHuge = 16 << 20

// Copy is like copy. Go cannot preempt that, so one long call would hold up the collector, and with it every goroutine.
func Copy(dst, src []byte) {
	const most = 256 << 10
	for len(dst) > most && len(src) > most {
		copyPart(dst[:most], src)
		dst, src = dst[most:], src[most:]
	}
	copy(dst, src)
}

// copyPart starts, as a function that is not inlined does, by looking whether it should yield.
//
//go:noinline
func copyPart(dst, src []byte) { copy(dst, src) }

// aligned returns block from its first multiple of size on.
func aligned(block []byte, size uintptr) []byte {
	return block[min(int(-uintptr(unsafe.Pointer(&block[0]))%size), len(block)):]
}

// uncleared returns n new bytes. Clearing them would take as long as a simple op takes to fill
// them, and a strings.Builder is the standard library's one way to memory that is not cleared.
// Its string is dropped here, so nothing sees the bytes change.
func uncleared(n int) []byte {
	var b strings.Builder
	b.Grow(n)
	b.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(b.String()), n)
}
