package ops

import (
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/align"
)

// An Interpolation says how [Upsample] finds values between elements.
type Interpolation int

const (
	// Nearest repeats the element at or before each position.
	Nearest Interpolation = iota
	// Bilinear blends the two nearest elements along each spatial axis, whatever their number: it is
	// PyTorch's linear, bilinear and trilinear. The outer edges of input and result coincide.
	Bilinear
	// BilinearAligned is Bilinear with align_corners: the centres of the corner elements coincide.
	BilinearAligned
)

// Its attributes are the interpolation, a size for each spatial axis, and then the two halves of
// the bits of each scale factor, if there are any. A factor decides a shape, so it is no operand.
var upsampleOp *graph.Op

// Upsample resizes x, of shape [batch channels spatial...], so that the spatial axes have these
// sizes: one for all of them, or one for each. They may also shrink.
func Upsample(x graph.Tensor, mode Interpolation, size ...int) graph.Tensor {
	return upsampleOp.Apply(appendSizes(append(make([]int, 0, 8), int(mode)), "Upsample", x, size), x)
}

// UpsampleBy is like [Upsample], but multiplies the sizes by factors and rounds them down.
// As in PyTorch, positions follow from the factors and not from the rounded sizes. That holds for
// [Nearest] even where a size rounds down to once or twice the input's, which some of PyTorch's
// kernels treat as a whole factor.
func UpsampleBy(x graph.Tensor, mode Interpolation, factor ...float64) graph.Tensor {
	attr, halves := append(make([]int, 0, 16), int(mode)), make([]int, 0, 8)
	for axis := range spatialAxes("Upsample", x) {
		f := perAxis("Upsample", x, factor, axis)
		size, bits := f*float64(x.Dim(2+axis)), math.Float64bits(f)
		if !(1 <= size && size <= maxResized) {
			graph.Fail("Upsample", []graph.Tensor{x}, "the scale factor %v is out of range", f)
		}
		attr, halves = append(attr, int(size)), append(halves, int(int32(bits>>32)), int(int32(bits)))
	}
	return upsampleOp.Apply(append(attr, halves...), x)
}

func init() { upsampleOp = composite("Upsample", upsample, nil) }

func upsample(attr []int, in []graph.Tensor) graph.Tensor {
	mode, x := Interpolation(attr[0]), in[0]
	sizes, halves := attr[1:x.Rank()-1], attr[x.Rank()-1:]
	if mode < Nearest || mode > BilinearAligned {
		refuse("there is no interpolation %d", mode)
	}
	axes := make([]resizing, len(sizes))
	for i, out := range sizes {
		r := resizing{axis: 2 + i, in: x.Dim(2 + i), out: out, step: float64(x.Dim(2+i)) / float64(out)}
		if mode == BilinearAligned {
			r.step = float64(r.in-1) / float64(max(out-1, 1))
		} else if len(halves) > 0 {
			r.step = 1 / math.Float64frombits(uint64(halves[2*i])<<32|uint64(uint32(halves[2*i+1])))
		}
		axes[i] = r
	}
	if mode == Nearest {
		return resizeNearest(x, axes)
	}
	domain(floats).require(x)
	x = atLeastFloat32(x)
	for _, r := range slices.Backward(axes) { // the last axis is the dearest, so it goes while x is small
		switch {
		case r.in == r.out:
		case mode == Bilinear && r.whole():
			x = r.blendNeighbours(x)
		default:
			x = r.blend(x, mode)
		}
	}
	return Cast(x, in[0].DType())
}

// A resizing is what happens to one axis.
type resizing struct {
	axis, in, out int
	step          float64 // how far apart the result's elements are, in the input
}

// whole reports whether each element becomes a whole number of them.
func (r resizing) whole() bool { return r.out%r.in == 0 && r.step == float64(r.in)/float64(r.out) }

func resizeNearest(x graph.Tensor, axes []resizing) graph.Tensor {
	split, repeated, joined := x.Shape()[:2], x.Shape()[:2], x.Shape()[:2]
	for _, r := range axes {
		if !r.whole() {
			positions := must(align.Make[int](r.out))
			for i := range positions {
				positions[i] = min(int(float32(i)*float32(r.step)), r.in-1) // PyTorch rounds like this for every type
			}
			x = IndexSelect(x, r.axis, graph.New(positions))
		}
		n := x.Dim(r.axis)
		split, repeated, joined = append(split, n, 1), append(repeated, n, r.out/n), append(joined, r.out)
	}
	return Reshape(Expand(Reshape(x, split...), repeated...), joined...)
}

// blend interpolates linearly. Like PyTorch, it computes positions in the type of x.
func (r resizing) blend(x graph.Tensor, mode Interpolation) graph.Tensor {
	round := func(v float64) float64 { return v }
	if x.DType() == graph.Float32 {
		round = func(v float64) float64 { return float64(float32(v)) }
	}
	offset := 0.5 * float64(flag(mode == Bilinear))
	low, high, shares := must(align.Make[int](r.out)), must(align.Make[int](r.out)), must(align.Make[float64](r.out))
	for i := range shares {
		at := max(round(round(r.step)*(float64(i)+offset)-offset), 0)
		low[i] = min(int(at), r.in-1)
		high[i], shares[i] = min(low[i]+1, r.in-1), min(at-float64(low[i]), 1)
	}
	return mix(IndexSelect(x, r.axis, graph.New(low)), IndexSelect(x, r.axis, graph.New(high)), factorsAlong(x, r.axis, shares))
}

// blendNeighbours is blend for a whole factor, which needs no table of positions: each element
// becomes a run that leans first to the element before it, then to the one after.
func (r resizing) blendNeighbours(x graph.Tensor) graph.Tensor {
	factor := r.out / r.in
	leansBack, shares := must(align.Make[bool](factor)), must(align.Make[float64](factor))
	for i := range shares {
		at := (float64(i)+0.5)/float64(factor) - 0.5
		leansBack[i], shares[i] = at < 0, math.Abs(at)
	}
	extended := Concat(r.axis, Slice(x, r.axis, 0, 1), x, Slice(x, r.axis, -1, r.in))
	from := func(start int) graph.Tensor { return Unsqueeze(Slice(extended, r.axis, start, start+r.in), r.axis+1) }
	own := Unsqueeze(x, r.axis+1)
	neighbour := Where(alongAxis(graph.New(leansBack), r.axis+1, own.Rank()), from(0), from(2))
	return Reshape(mix(own, neighbour, factorsAlong(own, r.axis+1, shares)), resized(x, r.axis, r.out)...)
}

// mix returns a weighted mean in which b has this share.
func mix(a, b, share graph.Tensor) graph.Tensor { return Add(Mul(a, Sub(1, share)), Mul(b, share)) }
