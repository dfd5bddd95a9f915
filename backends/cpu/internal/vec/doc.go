// Package vec builds vector kernels for any supported instruction set. Make a
// Builder, call its methods to record a program on as many virtual registers as
// it needs, and give the result of Finish to jit.Load.
//
// Values are assigned once, except for a Ptr, which Advance moves, and a Vec made
// by Var. Misuse, such as a lane count out of range, panics.
//
// The Builder records portable operations, and leaves those whose shape depends on
// the instruction set to a target. Finish drops unused values, finds live ranges,
// and in one pass assigns registers and feeds the target's encoder.
package vec
