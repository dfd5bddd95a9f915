package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// An Activation is a function of one tensor, as a layer. Any such function will do:
//
//	&layers.Activation{Name: "Sin", Func: ops.Sin}
type Activation struct {
	Name string // for [Summary]
	Func func(graph.Tensor) graph.Tensor
}

// Forward returns the function of x.
func (a *Activation) Forward(_ *graph.Tape, x graph.Tensor) graph.Tensor { return a.Func(x) }

// NewIdentity returns a layer that passes its input on.
func NewIdentity() *Activation {
	return &Activation{"Identity", func(x graph.Tensor) graph.Tensor { return x }}
}

// NewLeakyReLU returns [ops.LeakyReLU] as a layer.
func NewLeakyReLU(slope float64) *Activation {
	return &Activation{"LeakyReLU", func(x graph.Tensor) graph.Tensor { return ops.LeakyReLU(x, slope) }}
}

// NewELU returns [ops.ELU] as a layer.
func NewELU(alpha float64) *Activation {
	return &Activation{"ELU", func(x graph.Tensor) graph.Tensor { return ops.ELU(x, alpha) }}
}

// NewSoftmax returns [ops.Softmax] as a layer.
func NewSoftmax(axis int) *Activation {
	return &Activation{"Softmax", func(x graph.Tensor) graph.Tensor { return ops.Softmax(x, axis) }}
}

// NewLogSoftmax returns [ops.LogSoftmax] as a layer.
func NewLogSoftmax(axis int) *Activation {
	return &Activation{"LogSoftmax", func(x graph.Tensor) graph.Tensor { return ops.LogSoftmax(x, axis) }}
}

// NewReLU returns [ops.ReLU] as a layer.
func NewReLU() *Activation { return &Activation{"ReLU", ops.ReLU} }

// NewReLU6 returns [ops.ReLU6] as a layer.
func NewReLU6() *Activation { return &Activation{"ReLU6", ops.ReLU6} }

// NewGELU returns [ops.GELU] as a layer.
func NewGELU() *Activation { return &Activation{"GELU", ops.GELU} }

// NewGELUTanh returns [ops.GELUTanh] as a layer.
func NewGELUTanh() *Activation { return &Activation{"GELUTanh", ops.GELUTanh} }

// NewSiLU returns [ops.SiLU] as a layer.
func NewSiLU() *Activation { return &Activation{"SiLU", ops.SiLU} }

// NewSELU returns [ops.SELU] as a layer.
func NewSELU() *Activation { return &Activation{"SELU", ops.SELU} }

// NewMish returns [ops.Mish] as a layer.
func NewMish() *Activation { return &Activation{"Mish", ops.Mish} }

// NewHardSwish returns [ops.HardSwish] as a layer.
func NewHardSwish() *Activation { return &Activation{"HardSwish", ops.HardSwish} }

// NewSoftplus returns [ops.Softplus] as a layer.
func NewSoftplus() *Activation { return &Activation{"Softplus", ops.Softplus} }

// NewSigmoid returns [ops.Sigmoid] as a layer.
func NewSigmoid() *Activation { return &Activation{"Sigmoid", ops.Sigmoid} }

// NewTanh returns [ops.Tanh] as a layer.
func NewTanh() *Activation { return &Activation{"Tanh", ops.Tanh} }

// PReLU is [ops.PReLU] as a layer: a leaky ReLU that learns its slopes.
type PReLU struct {
	Weight *graph.Var // [1] or [channels]
}

// NewPReLU returns a PReLU with this many slopes: one for all channels, or one for each.
func NewPReLU(slopes int) *PReLU { return &PReLU{Weight: filled("NewPReLU", 0.25, slopes)} }

// Forward returns x where it is positive, and x times its channel's slope elsewhere.
func (p *PReLU) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	return ops.PReLU(x, t.Read(p.Weight))
}
