package operator

import (
	"slices"

	"github.com/tapir/tapir/formats/internal/untrusted"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	define("Shape", func(n *Node) tensor {
		rank := n.in(0).Rank()
		return ops.Slice(graph.New(n.in(0).Shape()), 0, n.int("start", 0), n.int("end", rank))
	})
	define("Size", func(n *Node) tensor { return graph.Scalar(n.in(0).Len()) })
	define("Reshape", reshape, 1)
	define("Flatten", func(n *Node) tensor {
		if x := n.in(0); n.int("axis", 1) == x.Rank() {
			return flatten(x, x.Rank())
		}
		return flatten(n.in(0), n.axis(1))
	})
	define("Squeeze", func(n *Node) tensor {
		x := n.in(0)
		axes := resolveAll(n.list(1, "axes"), x.Rank())
		for _, axis := range axes {
			require(x.Dim(axis) == 1, "axis %d has size %d, not 1", axis, x.Dim(axis))
		}
		return ops.Squeeze(x, axes...)
	}, 1)
	define("Unsqueeze", func(n *Node) tensor {
		shape, axes := n.in(0).Shape(), n.list(1, "axes")
		for _, axis := range slices.Sorted(slices.Values(resolveAll(axes, len(shape)+len(axes)))) {
			shape = slices.Insert(shape, axis, 1)
		}
		return ops.Reshape(n.in(0), shape...)
	}, 1)
	define("Transpose", func(n *Node) tensor {
		order := n.ints("perm")
		if len(order) == 0 {
			order = span(0, n.in(0).Rank())
			slices.Reverse(order)
		}
		return ops.Permute(n.in(0), order...)
	})
	define("Expand", expand, 1)
	define("Tile", func(n *Node) tensor { return ops.Tile(n.in(0), n.shape(1)...) }, 1)
	define("Concat", func(n *Node) tensor { return ops.Concat(n.axis(1), n.all()...) })
	defineMany("Split", split, 1)
	define("Slice", slice, 1, 2, 3, 4)
	define("Pad", pad, 1, 3)
	define("DepthToSpace", depthToSpace)
	define("SpaceToDepth", func(n *Node) tensor {
		x, b := n.ranked(0, 4), n.count("blocksize", 0)
		batch, channels, height, width := x.Dim(0), x.Dim(1), x.Dim(2)/b, x.Dim(3)/b
		blocks := ops.Permute(ops.Reshape(x, batch, channels, height, b, width, b), 0, 3, 5, 1, 2, 4)
		return ops.Reshape(blocks, batch, channels*b*b, height, width)
	})
	define("Trilu", func(n *Node) tensor {
		diagonal := 0
		if n.given(1) {
			diagonal = n.integer(1)
		}
		if n.int("upper", 1) != 0 {
			return ops.Triu(n.in(0), diagonal)
		}
		return ops.Tril(n.in(0), diagonal)
	}, 1)
	define("ConstantOfShape", constantOfShape, 0)
	define("EyeLike", func(n *Node) tensor {
		x := n.ranked(0, 2)
		d := x.DType()
		if n.has("dtype") {
			d = n.dtype("dtype").Wide()
		}
		return ops.Cast(ops.Equal(ops.Sub(counting(x.Dim(1)), ops.Unsqueeze(counting(x.Dim(0)), 1)), n.int("k", 0)), d)
	})
	define("Range", func(n *Node) tensor {
		d, start, end, step := n.in(0).DType(), n.scalar(0).Item(), n.scalar(1).Item(), n.scalar(2).Item()
		switch {
		case (end-start)/step < 0:
			return ops.Zeros(d, 0)
		case d.IsFloat():
			return ops.Arange(d, start, end, step)
		}
		return ops.Arange(d, n.integer(0), n.integer(1), n.integer(2))
	}, 0, 1, 2)
}

// shape returns input i, which has an entry for each axis of some tensor.
func (n *Node) shape(i int) []int {
	require(n.in(i).Len() <= untrusted.MaxRank, "input %d lists more than %d axes", i, untrusted.MaxRank)
	return integers(n.in(i))
}

func reshape(n *Node) tensor {
	x, shape := n.in(0), n.shape(1)
	for axis, size := range shape {
		if size == 0 && !n.flag("allowzero") {
			shape[axis] = x.Dim(axis)
		}
	}
	return ops.Reshape(x, shape...)
}

// expand broadcasts both ways: a size of 1 in the shape leaves an axis as it is.
func expand(n *Node) tensor {
	x, shape := n.in(0), n.shape(1)
	shape = append(ones(max(x.Rank()-len(shape), 0)), shape...)
	for i := 1; i <= x.Rank(); i++ {
		if size := &shape[len(shape)-i]; *size == 1 {
			*size = x.Dim(-i)
		}
	}
	return ops.Expand(x, shape...)
}

func split(n *Node) []tensor {
	x, axis, sizes := n.in(0), n.axis(0), n.list(1, "split")
	if len(sizes) == 0 {
		each := (x.Dim(axis) + n.Outputs - 1) / n.Outputs
		for i := range n.Outputs {
			sizes = append(sizes, min(max(x.Dim(axis)-i*each, 0), each))
		}
	}
	require(len(sizes) == n.Outputs, "there are %d sizes for %d outputs", len(sizes), n.Outputs)
	if len(sizes) == 1 {
		require(sizes[0] == x.Dim(axis), "the size %d is not that of the axis", sizes[0])
		return []tensor{x}
	}
	return ops.Split(x, axis, sizes...)
}

func slice(n *Node) tensor {
	x, starts, ends, axes, steps := n.in(0), n.list(1, "starts"), n.list(2, "ends"), n.list(3, "axes"), n.list(4, "steps")
	if len(axes) == 0 {
		axes = span(0, len(starts))
	}
	if len(steps) == 0 {
		steps = ones(len(starts))
	}
	require(len(ends) == len(starts) && len(axes) == len(starts) && len(steps) == len(starts),
		"starts, ends, axes and steps differ in length")
	for i, axis := range resolveAll(axes, x.Rank()) {
		if steps[i] >= 0 {
			x = ops.SliceStep(x, axis, starts[i], ends[i], steps[i])
			continue
		}
		size := x.Dim(axis)
		mirrored := func(at, least int) int {
			if at < 0 {
				at += size
			}
			return size - 1 - min(max(at, least), size-1)
		}
		x = ops.SliceStep(ops.Flip(x, axis), axis, mirrored(starts[i], 0), mirrored(ends[i], -1), -steps[i])
	}
	return x
}

func pad(n *Node) tensor {
	x, pads := n.in(0), n.list(1, "pads")
	axes := axesOrAll(n.list(3, "axes"), x.Rank())
	require(len(pads) == 2*len(axes), "there are %d pads for %d axes", len(pads), len(axes))
	counts := make([]int, 2*x.Rank())
	for i, axis := range axes {
		copy(counts[2*(x.Rank()-1-axis):], []int{pads[i], pads[len(axes)+i]})
	}
	switch n.choice("mode", "constant", "reflect", "edge", "wrap") {
	case "reflect":
		return ops.PadReflect(x, counts...)
	case "edge":
		return ops.PadReplicate(x, counts...)
	case "wrap":
		return ops.PadCircular(x, counts...)
	}
	if !n.given(2) {
		return ops.PadConstant(x, n.float("value", 0), counts...)
	}
	if fill := n.scalar(2); !known(fill) || !fill.DType().IsFloat() {
		return ops.Where(ops.Pad(ops.Cast(ops.OnesLike(x), graph.Bool), counts...), ops.Pad(x, counts...), fill)
	}
	return ops.PadConstant(x, n.scalar(2).Item(), counts...)
}

func depthToSpace(n *Node) tensor {
	x, b := n.ranked(0, 4), n.count("blocksize", 0)
	batch, channels, height, width := x.Dim(0), x.Dim(1)/b/b, x.Dim(2), x.Dim(3)
	if n.choice("mode", "DCR", "CRD") == "DCR" {
		x = ops.Permute(ops.Reshape(x, batch, b, b, channels, height, width), 0, 3, 4, 1, 5, 2)
	} else {
		x = ops.Permute(ops.Reshape(x, batch, channels, b, b, height, width), 0, 1, 4, 2, 5, 3)
	}
	return ops.Reshape(x, batch, channels, height*b, width*b)
}

func constantOfShape(n *Node) tensor {
	value, shape := graph.New([]float32{0}), n.shape(0)
	if n.has("value") {
		var err error
		value, err = n.Attributes["value"].GetT().Tensor()
		require(err == nil, "value: %w", err)
	}
	require(!slices.Contains(shape, -1), "no tensor can have shape %v", shape)
	return ops.Expand(ops.Reshape(ops.Cast(value, value.DType().Wide())), shape...) // a view, so it takes no memory
}
