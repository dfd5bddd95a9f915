package vmath_test

import (
	"fmt"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/cpu/internal/vmath"
)

// This builds a kernel that replaces 1024 float32s by their sigmoids.
func Example() {
	b := vec.NewBuilder(vec.AVX2, 4)
	p, one := b.Arg(0), b.Const(1)
	b.Loop(1024/b.Lanes(), func() {
		x := b.Load(p.At(0), b.Lanes())
		b.Store(p.At(0), b.Lanes(), b.Div(one, b.Add(one, vmath.Exp(b, b.Neg(x)))))
		b.Advance(p, vec.AVX2.VectorBytes())
	})
	code, err := b.Finish()
	fmt.Println(len(code) > 0, err)
	// Output: true <nil>
}
