package vec_test

import (
	"fmt"
	"unsafe"

	"github.com/tapir/tapir/backends/cpu/internal/jit"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
)

// A kernel's data must not be on a stack, which may move.
var numbers = []float32{-1, 2, -3, 4, -5, 6, -7, 8, -9, 10, -11, 12, -13, 14, -15, 16, -17, 18, -19}

func Example() {
	if isa := vec.Best(); isa == vec.None {
		for i, x := range numbers {
			numbers[i] = max(x, 0)
		}
	} else {
		b := vec.NewBuilder(isa, 4)
		p := b.Arg(0)
		relu := func(lanes int) {
			b.Store(p.At(0), lanes, b.Max(b.Load(p.At(0), lanes), b.Const(0)))
			b.Advance(p, 4*lanes)
		}
		b.Loop(len(numbers)/b.Lanes(), func() { relu(b.Lanes()) })
		relu(len(numbers) % b.Lanes())

		code, err := b.Finish()
		if err != nil {
			panic(err)
		}
		kernel, err := jit.Load(code)
		if err != nil {
			panic(err)
		}
		kernel.Call(&jit.Frame{Args: [jit.MaxArgs]uintptr{uintptr(unsafe.Pointer(&numbers[0]))}})
	}
	fmt.Println(numbers)
	// Output: [0 2 0 4 0 6 0 8 0 10 0 12 0 14 0 16 0 18 0]
}
