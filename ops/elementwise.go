package ops

import (
	"fmt"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

// A domain is the element types that an op accepts.
type domain func(graph.DType) bool

func anyType(graph.DType) bool   { return true }
func numeric(d graph.DType) bool { return d != graph.Bool }
func floats(d graph.DType) bool  { return d.IsFloat() }
func bools(d graph.DType) bool   { return d == graph.Bool }

// check returns an error unless the operands have one element type, which is in the domain.
func (accepts domain) check(in ...graph.Type) error {
	for _, t := range in {
		if t.DType != in[0].DType {
			return fmt.Errorf("the element types %v and %v differ: Cast one", in[0].DType, t.DType)
		}
	}
	if !accepts(in[0].DType) {
		return undefinedFor(in[0].DType)
	}
	return nil
}

func undefinedFor(d graph.DType) error {
	return fmt.Errorf("the op is not defined for %v, on any device", d)
}

// require is check for an expansion.
func (accepts domain) require(in ...graph.Tensor) {
	types := make([]graph.Type, len(in))
	for i, x := range in {
		types[i].DType = x.DType()
	}
	must(0, accepts.check(types...))
}

// elementwise registers a primitive that broadcasts its operands and keeps their element type.
func elementwise(name string, p backends.Primitive, accepts domain, grad gradRule) *graph.Op {
	return primitive(name, p, accepts.broadcasting, grad)
}

func (accepts domain) broadcasting(_ []int, in []graph.Type) (graph.Type, error) {
	if err := accepts.check(in...); err != nil {
		return graph.Type{}, err
	}
	shape, err := broadcast(in...)
	return graph.Type{DType: in[0].DType, Shape: shape}, err
}

// slope returns the rule of a function y of one operand x, given dx from x, y and dy.
// The rule records one node, however many ops dx takes.
func slope(dx func(x, y, dy graph.Tensor) graph.Tensor) gradRule {
	op := graph.NewOp(graph.OpDef{Name: "Slope", Expand: func(_ []int, in []graph.Tensor) []graph.Tensor {
		return []graph.Tensor{dx(in[0], in[1], in[2])}
	}})
	return func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor { return op.Apply(nil, n.In(0), n.Out(0), dy) }
}

// function registers a composite of one operand.
func function(name string, f func(x graph.Tensor) graph.Tensor, grad gradRule) *graph.Op {
	return composite(name, func(_ []int, in []graph.Tensor) graph.Tensor { return f(in[0]) }, grad)
}

// operator registers a composite of two operands that broadcast together.
func operator(name string, f func(a, b graph.Tensor) graph.Tensor) *graph.Op {
	return composite(name, func(_ []int, in []graph.Tensor) graph.Tensor {
		must(broadcast(graph.Type{Shape: in[0].Shape()}, graph.Type{Shape: in[1].Shape()})) // for sizes in the caller's order
		return f(in[0], in[1])
	}, nil)
}

// precise registers a composite of floats of one type that computes in float32 or wider.
func precise(name string, expand expansion, grad gradRule) *graph.Op {
	return composite(name, func(attr []int, in []graph.Tensor) graph.Tensor {
		domain(floats).require(in...)
		wide := make([]graph.Tensor, len(in))
		for i, x := range in {
			wide[i] = atLeastFloat32(x)
		}
		return Cast(expand(attr, wide), in[0].DType())
	}, grad)
}

// floatFunction is like function, for one that is precise.
func floatFunction(name string, f func(x graph.Tensor) graph.Tensor, grad gradRule) *graph.Op {
	return precise(name, func(_ []int, in []graph.Tensor) graph.Tensor { return f(in[0]) }, grad)
}

// sloped registers a floatFunction f whose derivative is df.
func sloped(name string, f, df func(x graph.Tensor) graph.Tensor) *graph.Op {
	return floatFunction(name, f, slope(func(x, _, dy graph.Tensor) graph.Tensor {
		return Cast(Mul(atLeastFloat32(dy), df(atLeastFloat32(x))), x.DType())
	}))
}
