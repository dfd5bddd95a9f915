//go:build (linux || darwin) && (amd64 || arm64)

package mpi

import (
	"github.com/ebitengine/purego"

	"github.com/tapir/tapir/internal/dynlib"
)

// openShared loads a library, and returns what finds the address of a symbol in it, or else 0.
func openShared(path string) (symbol func(name string) uintptr, unload func() error, err error) {
	handle, err := dynlib.Open(path, purego.RTLD_NOW|purego.RTLD_GLOBAL) // MPI's plug-ins need its symbols
	return func(name string) uintptr {
		address, _ := purego.Dlsym(handle, name)
		return address
	}, func() error { return purego.Dlclose(handle) }, err
}

//go:uintptrescapes
func callC(function uintptr, args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}
