//go:build (linux || (darwin && !ios)) && !nojit

package jit

import "runtime"

// enter jumps to code, which returns to enter's caller.
//
//go:noescape
func enter(code *byte, f *Frame)

func cacheType() uint64

func cleanData(address *byte)

func invalidateInstructions(address *byte)

// publish makes every core fetch the code that was just written. Linux does this for a fresh page when
// mprotect first makes it executable, but does not promise to, and Apple leaves it to the program.
func publish(code []byte) {
	eachLine := func(lineBytes int, maintain func(*byte)) {
		for i := 0; i < len(code); i += lineBytes {
			maintain(&code[i])
		}
	}
	if runtime.GOOS == "darwin" { // as sys_icache_invalidate does; reading the cache type would trap
		eachLine(64, invalidateInstructions)
		return
	}
	const dataIsCoherent, instructionsAreCoherent = 1 << 28, 1 << 29
	caches := cacheType()
	if caches&dataIsCoherent == 0 {
		eachLine(4<<(caches>>16&15), cleanData)
	}
	if caches&instructionsAreCoherent == 0 {
		eachLine(4<<(caches&15), invalidateInstructions)
	}
}
