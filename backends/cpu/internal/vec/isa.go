package vec

import (
	"golang.org/x/sys/cpu"

	"github.com/tapir/tapir/backends/cpu/internal/jit"
)

// An ISA is a vector instruction set.
type ISA uint8

// The instruction sets, in rising order.
const (
	None   ISA = iota // generated code cannot run
	AVX2              // with FMA
	AVX512            // F, DQ, BW and VL
)

var isas = [...]struct {
	name                   string
	vectorBytes, registers int
	newTarget              func(*Builder) target
}{
	None:   {name: "none"},
	AVX2:   {"avx2", 32, 16, newAVX2},
	AVX512: {"avx512", 64, 32, newAVX512},
}

// Best returns the highest instruction set that this program can run.
func Best() ISA {
	x := &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasFMA || !jit.Available():
		return None
	case x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL:
		return AVX512
	default:
		return AVX2
	}
}

// String returns "none", "avx2" or "avx512".
func (isa ISA) String() string { return isas[isa].name }

// VectorBytes returns the size of a vector register.
func (isa ISA) VectorBytes() int { return isas[isa].vectorBytes }

// Registers returns the number of vector registers. A program may use them all.
func (isa ISA) Registers() int { return isas[isa].registers }
