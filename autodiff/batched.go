package autodiff

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Vmap replaces each op by one derived op, all of whose results have an axis of examples. Its
// attributes are the original's, then a flag for each operand that has such an axis. Its
// gradient is the original's rule, itself batched.

func batchedOf(op *graph.Op) graph.OpDef {
	original := op.Def()
	def := graph.OpDef{Name: original.Name, Implicit: original.Implicit}
	switch {
	case original.Func != nil:
		def.Shape = func(attr []int, in []graph.Type) ([]graph.Type, error) { return batchedTypes(op, attr, in) }
		def.Func = func(attr []int, in []graph.Tensor) ([]graph.Tensor, error) { return callOf(op, attr, in).loop(), nil }
	case original.Expand != nil:
		def.Expand = func(attr []int, in []graph.Tensor) []graph.Tensor {
			c := callOf(op, attr, in)
			return newBatch(in[0].Tape(), c.size).apply(in, c.batched, func(in []graph.Tensor) []graph.Tensor {
				return original.Expand(c.attr, in)
			})
		}
	default:
		def.Expand = func(attr []int, in []graph.Tensor) []graph.Tensor {
			return ruleFor(original.Primitive)(callOf(op, attr, in))
		}
	}
	// A batched Contract is a Contract, whose own rule never stores a shared operand's gradient per example.
	if original.Grad != nil && original.Primitive != backends.Contract {
		def.Grad = func(n graph.Node, i int, dy []graph.Tensor) graph.Tensor {
			return callOf(op, n.Attr(), operandsOf(nil, n)).grad(i, resultsOf(n), dy)
		}
	}
	return def
}

// A call is an op applied to each example of a batch.
type call struct {
	op            *graph.Op
	attr, batched []int
	in            []graph.Tensor
	size          int
}

// callOf decodes the attributes of op's batched form.
func callOf(op *graph.Op, attr []int, in []graph.Tensor) call {
	attr, batched := splitFlags(attr, len(in))
	return call{op, attr, batched, in, in[slices.Index(batched, 1)].Dim(0)}
}

func splitFlags(attr []int, count int) (original, flags []int) {
	n := len(attr) - count
	return attr[:n:n], attr[n:]
}

// batchedTypes is the shape rule of op's batched form.
func batchedTypes(op *graph.Op, attr []int, in []graph.Type) ([]graph.Type, error) {
	attr, batched := splitFlags(attr, len(in))
	size := in[slices.Index(batched, 1)].Shape[0]
	for i := range in {
		in[i].Shape = in[i].Shape[batched[i]:]
	}
	out, err := op.Def().Shape(attr, in)
	out = slices.Clone(out)
	for i := range out {
		out[i].Shape = withBatch(size, out[i].Shape)
	}
	return out, err
}

// types returns the types of the results, for an op that has a shape rule.
func (c call) types() []graph.Type {
	in := make([]graph.Type, len(c.in))
	for i, x := range c.in {
		in[i] = graph.Type{DType: x.DType(), Shape: x.Shape()}
	}
	out, err := batchedTypes(c.op, slices.Concat(c.attr, c.batched), in)
	if err != nil {
		graph.Fail(c.op.Def().Name, c.in, "%w", err)
	}
	return out
}

// grad returns the gradient for operand i of each example, given the results and their gradients.
func (c call) grad(i int, ys, dys []graph.Tensor) graph.Tensor {
	b := newBatch(ys[0].Tape(), c.size)
	batched := slices.Concat(c.batched, slices.Repeat([]int{1}, len(dys)))
	return b.apply(slices.Concat(c.in, dys), batched, func(xs []graph.Tensor) []graph.Tensor {
		in, dys := xs[:len(c.in)], xs[len(c.in):]
		in[i] = alias(in[i])
		results := c.op.Append(nil, c.attr, in...)
		for j, y := range results {
			b.replace(y, ys[j])
		}
		return pullBack(nil, results, dys, in[i:i+1])
	})[0]
}

// loop applies the op to one example after another.
func (c call) loop() (results []graph.Tensor) {
	rows := make([][]graph.Tensor, c.size)
	for example := range rows {
		in := slices.Clone(c.in)
		for i, x := range in {
			if c.batched[i] != 0 {
				in[i] = ops.Select(x, 0, example)
			}
		}
		rows[example] = c.op.Append(nil, c.attr, in...)
	}
	for i, t := range c.types() {
		column := []graph.Tensor{ops.Zeros(t.DType, withBatch(0, t.Shape[1:])...)}
		for _, row := range rows {
			column = append(column, ops.Unsqueeze(row[i], 0))
		}
		results = append(results, ops.Concat(0, column[min(c.size, 1):]...))
	}
	return results
}
