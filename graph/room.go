package graph

import (
	"fmt"
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/internal/align"
)

// A plan lists its tasks, so even a sum that stores nothing takes a byte for so many of its terms.
const termsPerByte, productsPerByte = 1 << 10, 1 << 16

// checkRoom returns an error if the host cannot hold a program's results, or its plan. It comes before
// planning, which takes longer the larger those are.
func checkRoom(p *backends.Program) error {
	for _, output := range p.Outputs {
		result := p.Nodes[output].Type
		if err := align.Check(result.Bytes()); err != nil {
			return tooLarge(result, err)
		}
	}
	for i := range p.Nodes {
		n := &p.Nodes[i]
		if n.Op < backends.ReduceSum || n.Op > backends.Contract {
			continue
		}
		a, b, bytes := p.Nodes[n.In[0]].Type, p.Nodes[n.In[len(n.In)-1]].Type, 1.0/termsPerByte
		if n.Op == backends.Contract {
			bytes = 1.0 / productsPerByte
		}
		for axis, size := range a.Shape {
			bytes *= float64(max(size, b.Shape[axis]) * min(size, b.Shape[axis], 1))
		}
		if err := align.Check(int(min(bytes, math.MaxInt/2))); err != nil {
			return newError(calledOp, nil, fmt.Errorf("a sum over %v is too large to plan: %w", a, err), nil)
		}
	}
	return nil
}

// memoryFor returns room for a layout's elements, as elements of type d.
func memoryFor(l *layout, d DType) []byte {
	memory, err := align.Allocate(l.len * d.Size())
	if err != nil {
		panic(tooLarge(l.Type, err))
	}
	return memory
}

func tooLarge(t Type, cause error) *Error {
	return newError(calledOp, nil, fmt.Errorf("%v is too large: %w", t, cause), nil)
}
