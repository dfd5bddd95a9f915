package jit_test

import (
	"fmt"

	"github.com/tapir/tapir/backends/cpu/internal/jit"
)

func Example() {
	double := func(f *jit.Frame) { f.Args[0] *= 2 } // for where generated code cannot run
	if kernel, err := jit.Load([]byte{
		0x48, 0xD1, 0x27, // shl qword ptr [rdi], 1
		0xC3, // ret
	}); err == nil {
		double = kernel.Call
	}
	var frame jit.Frame
	frame.Args[0] = 21
	double(&frame)
	fmt.Println(frame.Args[0])
	// Output: 42
}
