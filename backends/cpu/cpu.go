// Package cpu runs programs on the processor. It is tapir's default device.
//
// It fuses a program into a few loops, generates vector code for their exact shapes, and runs them
// on as many cores as GOMAXPROCS allows, in one arena of memory. Where there is no encoder for the
// processor, or no executable memory, the same loops run in plain Go.
//
// TAPIR_ISA picks the instruction set that the default device uses: avx512, avx2, neon or none.
package cpu

import (
	"fmt"
	"os"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
)

func init() { backends.Register("cpu", func() (backends.Device, error) { return fromEnvironment() }) }

type device struct{ isa vec.ISA }

// New returns the device that uses an instruction set: "avx512", "avx2", "neon", or "none" for plain Go.
// The empty string means the best that there is. It is an error if this program cannot run it.
func New(isa string) (backends.Device, error) { return open(isa) }

func open(name string) (device, error) {
	if name == "" {
		return device{vec.Best()}, nil
	}
	usable := vec.Usable()
	for _, isa := range usable {
		if isa.String() == name {
			return device{isa}, nil
		}
	}
	return device{}, fmt.Errorf("instruction set %q cannot be used: this program, on this processor, has %v", name, usable)
}

func fromEnvironment() (device, error) {
	d, err := open(os.Getenv("TAPIR_ISA"))
	if err != nil {
		return d, fmt.Errorf("TAPIR_ISA: %w", err)
	}
	return d, nil
}

func (device) Name() string { return "cpu" }
