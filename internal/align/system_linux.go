package align

import (
	"math"
	"sync"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for the huge pages that fit in a block. They take fewer misses to walk.
func preferHugePages(block []byte) {
	const hugePage = 2 << 20
	if block = aligned(block, hugePage); len(block) >= hugePage {
		_ = unix.Madvise(block[:len(block)/hugePage*hugePage], unix.MADV_HUGEPAGE) // all is well without it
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
