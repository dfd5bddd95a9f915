package align

import "golang.org/x/sys/unix"

// preferHugePages asks for the huge pages that fit in a block. They take fewer misses to walk.
func preferHugePages(block []byte) {
	const hugePage = 2 << 20
	if block = aligned(block, hugePage); len(block) >= hugePage {
		_ = unix.Madvise(block[:len(block)/hugePage*hugePage], unix.MADV_HUGEPAGE) // all is well without it
	}
}
