package reference

import (
	"math"
	"slices"

	"github.com/tapir/tapir/backends"
)

// ResultTypes returns the types of the arrays that [Eval] fills for n.
func ResultTypes(n *backends.Node) []backends.Type {
	switch n.Op {
	case backends.Call:
		return n.Func.Results
	case backends.Require:
		return nil
	}
	return []backends.Type{n.Type}
}

// Eval computes one node, of any primitive but Input and Result. Other backends call it for the
// primitives that they have no kernel for. The caller fills in a fault's Node.
func Eval(n *backends.Node, in, out []Array) *backends.Fault {
	switch n.Op {
	case backends.Constant:
		n.DType.Store(out[0].Data, 0, n.Value)
	case backends.Iota:
		for i := range n.Len() {
			n.DType.Store(out[0].Data, i, n.DType.Convert(backends.Scalar(i), backends.Int64))
		}
	case backends.Random:
		key := uint64(in[0].at(nil))
		for i := range n.Len() {
			n.DType.Store(out[0].Data, i, backends.FloatScalar(backends.UniformOf(n.DType).At(key, i)))
		}
	case backends.ReduceSum, backends.ReduceProd, backends.ReduceMax, backends.ReduceMin:
		reduce(n.Op, in[0].Shape, in[0].at, out[0])
	case backends.Contract:
		contract(in[0], in[1], out[0])
	case backends.Gather:
		gather(n.Attr[0], in[0], in[1], out[0])
	case backends.Scatter, backends.ScatterAdd:
		scatter(n.Op, n.Attr[0], in[0], in[1], in[2], out[0])
	case backends.ArgSort:
		argSort(n.Attr[0], n.Attr[1] != 0, in[0], out[0])
	case backends.CumSum:
		accumulate(backends.ReduceSum, n.Attr[0], in[0], out[0])
	case backends.CumProd:
		accumulate(backends.ReduceProd, n.Attr[0], in[0], out[0])
	case backends.CheckIndex:
		return checkIndex(in[0], out[0], int64(n.Attr[0]), int64(n.Attr[1]))
	case backends.Require:
		if slices.Contains(in[0].Data, 0) {
			return &backends.Fault{}
		}
	case backends.Call:
		if err := n.Func.Run(bytesOf(in), bytesOf(out)); err != nil {
			return &backends.Fault{Err: err}
		}
	default:
		if n.Op.IsElementwise() {
			elementwise(n.Op, in, out[0])
		} else {
			rearrange(n, in, out[0])
		}
	}
	return nil
}

func elementwise(op backends.Primitive, in []Array, out Array) {
	f := Elementwise(op, in[len(in)-1].DType, out.DType)
	out.fill(func(index []int) backends.Scalar {
		var args [3]backends.Scalar
		for i, a := range in {
			args[i] = a.at(index)
		}
		return f(args[0], args[1], args[2])
	})
}

// reduce combines the elements of a shape into out, whose reduced axes have size 1.
// Floats accumulate as float64, with compensated sums, and are rounded once.
func reduce(op backends.Primitive, shape []int, element func(index []int) backends.Scalar, out Array) {
	wide := TotalType(out.DType)
	combiner, identity := op.Combiner(wide)
	combine := Elementwise(combiner, wide, wide)
	totals := slices.Repeat([]backends.Scalar{identity}, out.Len())
	lost := make([]float64, out.Len()) // what rounding has taken from each sum
	for _, index := range indices(shape) {
		p, v := out.position(index), element(index)
		total := combine(totals[p], v, 0)
		if combiner == backends.Add && wide.IsFloat() {
			added := total.Float() - totals[p].Float()
			lost[p] += (totals[p].Float() - (total.Float() - added)) + (v.Float() - added)
		}
		totals[p] = total
	}
	for p, total := range totals {
		if lost[p] != 0 && !math.IsNaN(lost[p]) {
			total = backends.FloatScalar(total.Float() + lost[p])
		}
		out.DType.Store(out.Data, p, total)
	}
}

func contract(a, b, out Array) {
	shape := slices.Clone(a.Shape)
	for axis, size := range b.Shape {
		if size != 1 {
			shape[axis] = size
		}
	}
	mul := Elementwise(backends.Mul, TotalType(out.DType), TotalType(out.DType))
	reduce(backends.ReduceSum, shape, func(index []int) backends.Scalar { return mul(a.at(index), b.at(index), 0) }, out)
}

// TotalType returns the type in which elements of type d are summed or multiplied up.
func TotalType(d backends.DType) backends.DType {
	if d.IsFloat() {
		return backends.Float64
	}
	return d
}

func checkIndex(x, out Array, low, high int64) *backends.Fault {
	for i := range x.Len() {
		if v := int64(x.DType.Load(x.Data, i)); v < low || v >= high {
			return &backends.Fault{Index: v}
		}
	}
	copy(out.Data, x.Data)
	return nil
}

func bytesOf(arrays []Array) [][]byte {
	data := make([][]byte, len(arrays))
	for i, a := range arrays {
		data[i] = a.Data
	}
	return data
}
