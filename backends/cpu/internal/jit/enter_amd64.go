//go:build (unix || windows) && !nojit

package jit

// enter jumps to code, which returns to enter's caller.
//
//go:noescape
func enter(code *byte, f *Frame)

// publish has nothing to do, as x86 keeps its instruction caches coherent.
func publish([]byte) {}
