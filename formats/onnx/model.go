package onnx

import (
	"maps"
	"slices"

	"github.com/tapir/tapir/formats/onnx/internal/program"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// A Model is an ONNX graph and its weights. Any goroutine may run it. It computes the same on a
// training tape as on an evaluating one.
type Model struct {
	// Weights has the trainable tensors under their names in the file, and Buffers the statistics
	// of batch norms. Those that the file holds as 16-bit floats are float32.
	Weights map[string]*graph.Var `tapir:",inline"`
	Buffers map[string]*graph.Var `tapir:",inline,buffer"`

	// These describe the file, and must not be changed.
	Inputs, Outputs []Value        `tapir:"-"`
	Opset           int            `tapir:"-"`
	Producer        string         `tapir:"-"`
	Operators       map[string]int `tapir:"-"` // how many nodes each operator has

	program  *program.Program        `tapir:"-"`
	names    []string                `tapir:"-"` // of the weights and buffers, in the program's order
	replaced map[string]graph.Tensor `tapir:"-"`

	// The linear layers, for [layers.Adapt]: by their names, and by the place of their weights in names.
	linears  map[string]*layers.LinearMap `tapir:",inline"`
	linearOf []*layers.LinearMap          `tapir:"-"`
}

// Operators returns the names of the operators that a model may use, sorted.
func Operators() []string { return program.Operators() }

// Run computes the model's outputs in an evaluating pass of its own.
func (m *Model) Run(inputs ...graph.Tensor) (outputs []graph.Tensor, err error) {
	_, err = graph.Run(func(t *graph.Tape) graph.Tensor {
		outputs = m.Apply(t, inputs...)
		for i, y := range outputs {
			if y.Tape() == nil {
				outputs[i] = y.Contiguous() // a constant may be a view too large to copy, which must be an error
			}
			t.Keep(y)
		}
		return graph.Tensor{}
	})
	if err != nil {
		return nil, err
	}
	for i, y := range outputs {
		outputs[i] = y.Contiguous()
	}
	return outputs, nil
}

// Forward returns the first output of a model that has one input.
func (m *Model) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor { return m.Apply(t, x)[0] }

// Apply records the model on t. The inputs and the outputs are in the file's order.
func (m *Model) Apply(t *graph.Tape, inputs ...graph.Tensor) []graph.Tensor {
	if len(inputs) != len(m.Inputs) {
		graph.Fail("ONNX", inputs, "the model takes %d inputs, not %d: %v", len(m.Inputs), len(inputs), m.Inputs)
	}
	outputs := m.program.Run(t, func(i int) graph.Tensor {
		if i >= len(inputs) {
			return m.read(t, m.names[i-len(inputs)])
		}
		x, want := inputs[i], m.Inputs[i]
		if !want.fits(x) || x.DType() != want.DType && (!want.DType.IsFloat() || !m.computesIn(x.DType())) {
			graph.Fail("ONNX", []graph.Tensor{x}, "input %d must be %v", i, want)
		}
		return widen(t, x)
	}, func(weight int, x, y graph.Tensor) graph.Tensor { return m.linearOf[weight].Adapter.Add(t, x, y) })
	for i, y := range outputs {
		if d := m.Outputs[i].DType; y.DType() == d.Wide() && y.DType() != d {
			outputs[i] = ops.Cast(y, d)
		}
	}
	return outputs
}

// With returns a model that shares the variables of m, but uses value in the place of the weight
// with this name. The value may be pending, such as the weight times a mask.
func (m *Model) With(name string, value graph.Tensor) *Model {
	if shape := m.variable(name).Type().Shape; !slices.Equal(value.Shape(), shape) {
		graph.Fail("With", []graph.Tensor{value}, "the weight %q has shape %v", name, shape)
	}
	changed := *m
	changed.replaced = make(map[string]graph.Tensor, len(m.replaced)+1)
	maps.Copy(changed.replaced, m.replaced)
	changed.replaced[name] = value
	return &changed
}

func (m *Model) variable(name string) *graph.Var {
	v := m.Weights[name]
	if v == nil {
		if v = m.Buffers[name]; v == nil {
			graph.Fail("ONNX", nil, "the model has no weight named %q", name)
		}
	}
	return v
}

func (m *Model) read(t *graph.Tape, name string) graph.Tensor {
	if x, ok := m.replaced[name]; ok {
		return widen(t, x)
	}
	return widen(t, t.Read(m.variable(name)))
}

func widen(t *graph.Tape, x graph.Tensor) graph.Tensor {
	if wide := x.DType().Wide(); wide != x.DType() {
		return ops.Cast(t.Watch(x), wide)
	}
	return x
}

// computesIn reports whether the weights have type d, which may not be their type in the file.
func (m *Model) computesIn(d graph.DType) bool {
	return len(m.names) > 0 && m.variable(m.names[0]).Type().DType == d
}
