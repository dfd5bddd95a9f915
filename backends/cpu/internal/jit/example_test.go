package jit_test

import (
	"fmt"
	"runtime"

	"github.com/tapir/tapir/backends/cpu/internal/jit"
)

func Example() {
	double := func(f *jit.Frame) { f.Args[0] *= 2 } // for where generated code cannot run
	code := map[string][]byte{
		"amd64": {
			0x48, 0xD1, 0x27, // shl qword ptr [rdi], 1
			0xC3, // ret
		},
		"arm64": {
			0x01, 0x00, 0x40, 0xF9, // ldr x1, [x0]
			0x21, 0x00, 0x01, 0x8B, // add x1, x1, x1
			0x01, 0x00, 0x00, 0xF9, // str x1, [x0]
			0xC0, 0x03, 0x5F, 0xD6, // ret
		},
	}
	if kernel, err := jit.Load(code[runtime.GOARCH]); err == nil {
		double = kernel.Call
	}
	var frame jit.Frame
	frame.Args[0] = 21
	double(&frame)
	fmt.Println(frame.Args[0])
	// Output: 42
}
