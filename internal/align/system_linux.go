package align

import (
	"math"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// preferHugePages asks for the large pages that fit in a block. They take fewer faults to touch
// for the first time, and fewer misses to walk.
func preferHugePages(block []byte) {
	skip := int(-uintptr(unsafe.Pointer(&block[0])) % hugePage)
	if pages := (len(block) - skip) / hugePage; pages > 0 {
		_ = unix.Madvise(block[skip:][:pages*hugePage], unix.MADV_HUGEPAGE) // it is only advice
	}
}

// machineBytes returns the size of memory and swap space together.
var machineBytes = sync.OnceValue(func() uint64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return math.MaxUint64
	}
	return (uint64(info.Totalram) + uint64(info.Totalswap)) * uint64(info.Unit)
})
