package ops

import (
	"fmt"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var layerNormOp, rmsNormOp, groupNormOp, batchNormOp, batchNormUpdateOp, standardizeOp *graph.Op

// LayerNorm gives x mean 0 and variance 1 over its last axes, which must have this shape, then
// multiplies by weight and adds bias. Those have that shape too, and each may be the zero Tensor.
// eps is added to the variance; PyTorch's default is 1e-5.
func LayerNorm(x graph.Tensor, shape []int, weight, bias graph.Tensor, eps float64) graph.Tensor {
	return applyOptional(layerNormOp, append(make([]int, 0, 8), shape...), x, epsilon("LayerNorm", x, eps), weight, bias)
}

// RMSNorm is like [LayerNorm], but divides by the root mean square and subtracts no mean.
func RMSNorm(x graph.Tensor, shape []int, weight graph.Tensor, eps float64) graph.Tensor {
	return applyOptional(rmsNormOp, append(make([]int, 0, 8), shape...), x, epsilon("RMSNorm", x, eps), weight, graph.Tensor{})
}

// GroupNorm is like [LayerNorm] over each group of channels of each example in x, of shape
// [batch channels ...], with weight and bias of shape [channels]. One group for each channel
// makes it instance norm.
func GroupNorm(x graph.Tensor, groups int, weight, bias graph.Tensor, eps float64) graph.Tensor {
	return applyOptional(groupNormOp, append(make([]int, 0, 2), groups), x, epsilon("GroupNorm", x, eps), weight, bias)
}

// BatchNorm gives each channel of x, of shape [batch channels ...], mean 0 and variance 1, then
// multiplies by weight and adds bias, of shape [channels]. Each of those may be the zero Tensor.
//
// On a training tape it uses the statistics of the batch, and moves the running mean and variance
// the fraction momentum of the way to them (the variance, to its unbiased estimate). On an
// evaluating tape, or if the mean is frozen, it uses the running ones and leaves them as they are.
// If both are nil, it always uses those of the batch. PyTorch's defaults are 0.1 for momentum
// and 1e-5 for eps.
//
// In a data-parallel step, the batch is the whole one, over all ranks.
func BatchNorm(
	t *graph.Tape, x graph.Tensor, mean, variance *graph.Var, weight, bias graph.Tensor, momentum, eps float64,
) graph.Tensor {
	var runningMean, runningVariance graph.Tensor
	switch {
	case !(0 <= momentum && momentum <= 1):
		graph.Fail("BatchNorm", []graph.Tensor{x}, "the momentum %v is not between 0 and 1", momentum)
	case mean == nil && variance == nil:
	case mean == nil || variance == nil || t == nil:
		graph.Fail("BatchNorm", []graph.Tensor{x}, "running statistics need a mean, a variance and a tape")
	default:
		runningMean, runningVariance = t.Read(mean), t.Read(variance)
	}
	ofBatch := mean == nil || t.Training() && !mean.Frozen()
	if ofBatch && t.Splits(x) {
		running := [2]graph.Tensor{runningMean, runningVariance}
		y, moved := teamBatchNorm(t.Team(), t.Watch(x), epsilon("BatchNorm", x, eps), weight, bias, wideNumber(momentum, x), running)
		if mean != nil {
			t.Assign(mean, moved[0])
			t.Assign(variance, moved[1])
		}
		return y
	}
	attr := append(make([]int, 0, 2), flag(ofBatch))
	y := applyOptional(batchNormOp, attr, x, epsilon("BatchNorm", x, eps), weight, bias, runningMean, runningVariance)
	if ofBatch && mean != nil && x.Len() > 0 {
		moved := batchNormUpdateOp.Append(make([]graph.Tensor, 0, 2), nil, x, wideNumber(momentum, x), runningMean, runningVariance)
		t.Assign(mean, moved[0])
		t.Assign(variance, moved[1])
	}
	return y
}

func epsilon(op string, x graph.Tensor, eps float64) graph.Tensor {
	if !(eps >= 0) {
		graph.Fail(op, []graph.Tensor{x}, "eps %v is not zero or more", eps)
	}
	return wideNumber(eps, x)
}

// wideNumber returns v as a scalar of the float type in which an op on x computes.
func wideNumber(v float64, x graph.Tensor) graph.Tensor {
	return operandOf(v).as(max(x.DType(), graph.Float32))
}

func init() {
	// Its operands are x and eps; its attributes say whether to subtract the mean, then are a scope.
	standardizeOp = composite("Standardize",
		func(attr []int, in []graph.Tensor) graph.Tensor {
			deviation, variance := scope(attr[1:]).spread(in[0], attr[0] == flag(true))
			return Mul(deviation, Rsqrt(Add(variance, in[1])))
		},
		func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
			if i == 1 {
				return graph.Tensor{}
			}
			y, centered, over := n.Out(0), n.Attr()[0] == flag(true), scope(n.Attr()[1:])
			dx := Sub(dy, Mul(y, over.mean(Mul(dy, y))))
			if centered {
				dx = Sub(dx, over.mean(dy))
			}
			_, variance := over.spread(n.In(0), centered) // the planner merges this with the forward pass
			return Mul(dx, Rsqrt(Add(variance, n.In(1))))
		})
	layerNormOp = normalization("LayerNorm", overLastAxes(true))
	rmsNormOp = normalization("RMSNorm", overLastAxes(false))
	groupNormOp = normalization("GroupNorm", groupNorm)
	batchNormOp = normalization("BatchNorm", batchNorm)
	batchNormUpdateOp = graph.Register(graph.OpDef{
		Name: "BatchNormUpdate", Expand: moveStatistics,
		Grad: func(graph.Node, int, []graph.Tensor) graph.Tensor { return graph.Tensor{} },
	})
}

// A scope says what a norm takes its statistics over: the number of groups of channels, or 0, then some axes.
type scope []int

func along(axes []int) scope { return append(scope{0}, axes...) }

// mean returns the means of x, in a shape that broadcasts to it. Those of groups come from those of
// channels, so that the loops over x never cut its channels into runs shorter than a vector.
func (s scope) mean(x graph.Tensor) graph.Tensor {
	groups, axes := s[0], s[1:]
	if len(axes) > 0 {
		x = MeanKeep(x, axes...)
	}
	if groups == 0 {
		return x
	}
	shape := []int{x.Dim(0), groups, x.Dim(1) / groups}
	return reshapeLike(Expand(MeanKeep(Reshape(x, shape...), 2), shape...), x)
}

// spread returns x, less its mean if centered, and the mean square of that. Subtracting first
// keeps it accurate where the mean is large and the spread small.
func (s scope) spread(x graph.Tensor, centered bool) (deviation, variance graph.Tensor) {
	if centered {
		x = Sub(x, s.mean(x))
	}
	return x, s.mean(Square(x))
}

func standardize(x, eps graph.Tensor, centered bool, over scope) graph.Tensor {
	return standardizeOp.Apply(append([]int{flag(centered)}, over...), x, eps)
}

// normalization registers an op whose operands are x, eps, and an optional weight, bias and so on.
// Its expansion gets them widened.
func normalization(name string, expand expansion) *graph.Op {
	return composite(name, func(attr []int, in []graph.Tensor) graph.Tensor {
		d := in[0].DType()
		domain(floats).require(in[0])
		return Cast(expand(attr[:len(attr)-1], widened(restoreOptional(attr, in))), d)
	}, nil)
}

// widened widens the operands that are present, in place. They must then have one float type.
func widened(in []graph.Tensor) []graph.Tensor {
	for i, v := range in {
		if v.Defined() {
			in[i] = atLeastFloat32(v)
			domain(floats).require(in[0], in[i])
		}
	}
	return in
}

// parameter checks that v has this shape, and gives it trailing axes of size 1.
func parameter(name string, v graph.Tensor, shape []int, trailing int) graph.Tensor {
	if !slices.Equal(v.Shape(), shape) {
		refuse("the %s must have shape %v", name, shape)
	}
	return Reshape(v, slices.Concat(shape, ones(trailing))...)
}

// affine applies an optional weight and bias that span axes [from, to) of x.
func affine(x, weight, bias graph.Tensor, from, to int) graph.Tensor {
	if weight.Defined() {
		x = Mul(x, parameter("weight", weight, x.Shape()[from:to], x.Rank()-to))
	}
	if bias.Defined() {
		x = Add(x, parameter("bias", bias, x.Shape()[from:to], x.Rank()-to))
	}
	return x
}

func overLastAxes(centered bool) expansion {
	return func(shape []int, in []graph.Tensor) graph.Tensor {
		x := in[0]
		first := x.Rank() - len(shape)
		if len(shape) == 0 {
			refuse("the shape to normalize over has no axes")
		}
		if first < 0 || !slices.Equal(x.Shape()[first:], shape) {
			refuse("the input's last axes must have shape %v", shape)
		}
		return affine(standardize(x, in[1], centered, along(span(first, x.Rank()))), in[2], in[3], first, x.Rank())
	}
}

func requireChannels(x graph.Tensor) {
	if x.Rank() < 2 {
		refuse("the input must have shape [batch channels ...]")
	}
}

func groupNorm(attr []int, in []graph.Tensor) graph.Tensor {
	x, groups := in[0], attr[0]
	requireChannels(x)
	if groups < 1 || x.Dim(1)%groups != 0 {
		refuse("%d channels do not make %d groups", x.Dim(1), groups)
	}
	return affine(standardize(x, in[1], true, append(scope{groups}, span(2, x.Rank())...)), in[2], in[3], 1, 2)
}

// besideChannels returns all the axes of x but that of its channels.
func besideChannels(x graph.Tensor) []int { return append([]int{0}, span(2, x.Rank())...) }

const tooFewValues = "the statistics of a batch need more than one value for each channel"

func batchNorm(attr []int, in []graph.Tensor) graph.Tensor {
	x, eps, mean, variance := in[0], in[1], in[4], in[5]
	requireChannels(x)
	if mean.Defined() {
		mean = parameter("running mean", mean, x.Shape()[1:2], x.Rank()-2)
		variance = parameter("running variance", variance, x.Shape()[1:2], x.Rank()-2)
	}
	if attr[0] == flag(false) {
		return affine(Mul(Sub(x, mean), Rsqrt(Add(variance, eps))), in[2], in[3], 1, 2)
	}
	if count(x, besideChannels(x)) == 1 {
		refuse(tooFewValues)
	}
	return affine(standardize(x, eps, true, along(besideChannels(x))), in[2], in[3], 1, 2)
}

// moveStatistics returns the new running mean and variance, given x, the momentum and the old ones.
func moveStatistics(_ []int, in []graph.Tensor) []graph.Tensor {
	x, axes := atLeastFloat32(in[0]), besideChannels(in[0])
	moved := func(running, target graph.Tensor) graph.Tensor {
		return finiteStatistic(Cast(mix(atLeastFloat32(running), reshapeLike(target, running), in[1]), running.DType()))
	}
	_, variance := along(axes).spread(x, true)
	n := float64(count(x, axes))
	return []graph.Tensor{moved(in[2], MeanKeep(x, axes...)), moved(in[3], Mul(variance, n/(n-1)))}
}

var checkStatisticOp = graph.NewOp(requirementDef("BatchNorm", fmt.Errorf("a running statistic is %w", backends.ErrNotFinite)))

// finiteStatistic returns x, and fails the pass unless it is finite: no later batch could bring it back.
func finiteStatistic(x graph.Tensor) graph.Tensor {
	checkStatisticOp.Apply(nil, IsFinite(x))
	return x
}
