// Package jit runs machine code that was generated at run time. Give Load the
// code, then Call the kernel with a Frame that holds its arguments.
//
// Pages are written, then sealed: they are never writable and executable at once.
//
// On amd64 a kernel is entered with the address of its Frame in RDI. It must
// leave RSP, RBP and R14 alone, and end with VZEROUPPER and RET. On arm64 the
// address is in R0; it must leave RSP, R18 and R27 to R30 alone, and end with RET.
// A kernel never calls back into Go. Go cannot preempt it, so a call should be short.
package jit

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	// MaxArgs is the number of arguments that a Frame holds.
	MaxArgs = 32
	// SpillOffset is where a Frame's spill area starts, in bytes.
	SpillOffset = MaxArgs * int(unsafe.Sizeof(uintptr(0)))
	// SpillBytes is the size of the spill area once it is aligned to SpillAlign.
	SpillBytes = 6 << 10
	// SpillAlign is the boundary to which a kernel may round up its spill area.
	SpillAlign = 64
)

// A Frame holds the arguments and scratch space of one call at a time. It may be
// reused without clearing.
type Frame struct {
	// Args are invisible to the garbage collector: what they point to must not
	// be on a goroutine's stack, and the caller must keep it alive.
	Args [MaxArgs]uintptr
	_    [SpillBytes + SpillAlign]byte
}

// A Kernel is loaded code. Its pages are unmapped once it is unreachable.
type Kernel struct {
	entry *byte
}

var (
	mappedBytes atomic.Int64
	available   = sync.OnceValue(func() bool {
		pages, err := mapSealed([]byte{0})
		return err == nil && unmap(pages) == nil
	})
)

// Available reports whether this program can run generated code.
func Available() bool { return available() }

// MappedBytes returns the size of all the pages that kernels hold now.
func MappedBytes() int64 { return mappedBytes.Load() }

// Load copies position-independent code to the start of fresh executable pages.
func Load(code []byte) (*Kernel, error) {
	if len(code) == 0 {
		return nil, errors.New("jit: no code to load")
	}
	pages, err := mapSealed(code)
	if err != nil {
		return nil, fmt.Errorf("jit: loading %d bytes of code: %w", len(code), err)
	}
	publish(pages)
	mappedBytes.Add(wholePages(len(pages)))
	k := &Kernel{entry: &pages[0]}
	runtime.AddCleanup(k, release, pages)
	return k, nil
}

// Call runs the kernel. Goroutines may call it at once, each with its own Frame.
func (k *Kernel) Call(f *Frame) {
	enter(k.entry, f)
	runtime.KeepAlive(k)
}

func release(pages []byte) {
	if unmap(pages) == nil {
		mappedBytes.Add(-wholePages(len(pages)))
	}
}

func wholePages(bytes int) int64 {
	page := os.Getpagesize()
	return int64((bytes + page - 1) / page * page)
}
