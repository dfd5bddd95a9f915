//go:build (linux || darwin) && (amd64 || arm64)

// Package dynlib opens shared libraries at run time.
package dynlib

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// Open is [purego.Dlopen], with an error that always gives its reason. The loader keeps that for each
// thread, so the goroutine must not move before it has been read.
func Open(file string, mode int) (uintptr, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlopen(file, mode)
}

// Find is [purego.Dlsym], likewise.
func Find(library uintptr, symbol string) (uintptr, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlsym(library, symbol)
}
