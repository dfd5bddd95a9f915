package ops

import (
	"errors"
	"slices"

	"github.com/tapir/tapir/graph"
)

// In a pass that has a part of a batch (see graph.Team), the ops that reduce over the batch reduce over
// all of it. Sums over ranks stay on the pass's own tape, where the team is known, so each such op
// is a few composites, cut at those sums.

// stage returns an op that is one such part of the op with this name.
func stage(name string, expand expansion, grad gradRule) *graph.Op {
	return graph.NewOp(compositeDef(name, expand, grad))
}

// tallied, added to a reduction, makes a loss return a vector of its dividend and its divisor.
const tallied = 1 << 2

// applyLoss applies a loss whose first attribute is its reduction, and whose result has type d.
func applyLoss(op *graph.Op, d graph.DType, attr []int, in ...graph.Tensor) graph.Tensor {
	output := firstPending(in[0], in[1])
	t := output.Tape()
	if !t.Splits(output) || attr[0] == eachTerm {
		return op.Apply(attr, in...)
	}
	reduction := attr[0]
	attr[0] += tallied
	own := op.Apply(attr, in...)
	if reduction == sumOfTerms { // in a ratio, counting every term on each rank does no harm
		t.Pools(own)
	}
	return ofTallyOp.Apply([]int{reduction, int(d)}, t.Team().Sum(own))
}

// firstPending returns whichever of a loss's two operands is the model's output: they may come in either order.
func firstPending(x, y graph.Tensor) graph.Tensor {
	if x.Tape() == nil {
		return y
	}
	return x
}

func tally(dividend, divisor graph.Tensor) graph.Tensor { return Stack(0, dividend, divisor) }

// tallyOf is combineTerms for a tallied reduction.
func tallyOf(terms graph.Tensor, reduction int) graph.Tensor {
	divisor := terms.Len()
	if reduction == sumPerExample && terms.Rank() > 0 {
		divisor = terms.Dim(0)
	}
	return tally(Sum(terms), number(float64(divisor), terms))
}

// narrowLoss casts a loss to d, unless it is a tally.
func narrowLoss(y graph.Tensor, d graph.DType, reduction int) graph.Tensor {
	if reduction >= tallied {
		return y
	}
	return Cast(y, d)
}

var ofTallyOp, channelTotalsOp, channelSquaresOp, standardizeByOp, pullTotalsOp, pullOp, channelAffineOp, moveOp *graph.Op

// teamBatchNorm is BatchNorm with the statistics of the team's whole batch. It returns the new running ones
// too, if it is given any.
func teamBatchNorm(
	team graph.Team, x, eps, weight, bias, momentum graph.Tensor, running [2]graph.Tensor,
) (y graph.Tensor, moved [2]graph.Tensor) {
	d := x.DType()
	totals := team.Sum(channelTotalsOp.Apply(nil, x))
	x = atLeastFloat32(x)
	squares := team.Sum(channelSquaresOp.Apply(nil, x, totals))
	y = applyOptional(channelAffineOp, []int{int(d)}, standardizeByOp.Apply(nil, x, totals, squares, eps), weight, bias)
	for i, old := range running {
		if old.Defined() {
			moved[i] = moveOp.Apply([]int{i}, old, totals, squares, momentum)
		}
	}
	return y, moved
}

// meanOf returns each channel's mean and the number of values that it is over, given their totals.
func meanOf(totals graph.Tensor) (mean, n graph.Tensor) {
	n = Select(totals, 0, -1)
	return Div(Slice(totals, 0, 0, -1), n), n
}

// perChannel gives a vector the axes to broadcast over the channels of x.
func perChannel(v, x graph.Tensor) graph.Tensor {
	return Reshape(v, slices.Concat(v.Shape(), ones(x.Rank()-2))...)
}

func inverseDeviation(squares, n, eps graph.Tensor) graph.Tensor {
	return Rsqrt(Add(Div(squares, n), eps))
}

func init() {
	ofTallyOp = stage("Loss", func(attr []int, in []graph.Tensor) graph.Tensor {
		loss := Select(in[0], 0, 0)
		if attr[0] != sumOfTerms {
			loss = Div(loss, Select(in[0], 0, 1))
		}
		return Cast(loss, graph.DType(attr[1]))
	}, nil)

	const name = "BatchNorm"
	enoughOp := graph.NewOp(requirementDef(name, errors.New(tooFewValues)))
	// The totals are each channel's sum, and then how many values a channel has.
	channelTotalsOp = stage(name, func(_ []int, in []graph.Tensor) graph.Tensor {
		domain(floats).require(in[0])
		requireChannels(in[0])
		x, axes := atLeastFloat32(in[0]), besideChannels(in[0])
		return Concat(0, Sum(x, axes...), Reshape(number(float64(count(x, axes)), x), 1))
	}, nil)
	channelSquaresOp = stage(name, func(_ []int, in []graph.Tensor) graph.Tensor {
		x := in[0]
		mean, n := meanOf(in[1])
		enoughOp.Apply(nil, Greater(n, 1))
		return Sum(Square(Sub(x, perChannel(mean, x))), besideChannels(x)...)
	}, nil)
	// Its rule gives x all of the gradient, as Standardize's does, with one sum over the ranks.
	standardizeByOp = stage(name,
		func(_ []int, in []graph.Tensor) graph.Tensor {
			x := in[0]
			mean, n := meanOf(in[1])
			return Mul(Sub(x, perChannel(mean, x)), perChannel(inverseDeviation(in[2], n, in[3]), x))
		},
		func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
			if i > 0 {
				return graph.Tensor{}
			}
			y := n.Out(0)
			return pullOp.Apply(nil, dy, y, y.Tape().Team().Sum(pullTotalsOp.Apply(nil, dy, y)), n.In(1), n.In(2), n.In(3))
		})
	pullTotalsOp = stage(name+"Backward", func(_ []int, in []graph.Tensor) graph.Tensor {
		dy, y, axes := in[0], in[1], besideChannels(in[0])
		return Concat(0, Sum(Mul(dy, y), axes...), Sum(dy, axes...))
	}, nil)
	pullOp = stage(name+"Backward", func(_ []int, in []graph.Tensor) graph.Tensor {
		dy, y := in[0], in[1]
		_, n := meanOf(in[3])
		means := Unbind(Reshape(Div(in[2], n), 2, y.Dim(1)), 0)
		dx := Sub(Sub(dy, Mul(y, perChannel(means[0], y))), perChannel(means[1], y))
		return Mul(dx, perChannel(inverseDeviation(in[4], n, in[5]), y))
	}, nil)
	channelAffineOp = stage(name, func(attr []int, in []graph.Tensor) graph.Tensor {
		in = widened(restoreOptional(attr, in))
		return Cast(affine(in[0], in[1], in[2], 1, 2), graph.DType(attr[0]))
	}, nil)
	// Its attribute is 0 for the running mean, and 1 for the running variance.
	moveOp = stage(name, func(attr []int, in []graph.Tensor) graph.Tensor {
		target, n := meanOf(in[1])
		if attr[0] == 1 {
			target = Div(in[2], Sub(n, 1))
		}
		old := parameter([]string{"running mean", "running variance"}[attr[0]], atLeastFloat32(in[0]), target.Shape(), 0)
		domain(floats).require(target, old)
		return finiteStatistic(Cast(mix(old, target, in[3]), in[0].DType()))
	}, noGradient)
}
