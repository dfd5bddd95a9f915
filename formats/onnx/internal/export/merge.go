package export

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tapir/tapir/formats/onnx/internal/pb"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Opset is the version of the operators that are written, and IRVersion that of the file.
const (
	Opset     = 18
	IRVersion = 8
)

// A Batch says where a graph finds its batch size, and what that was in each draft.
type Batch struct {
	Sizes       []int
	Input, Axis int
}

type merger struct {
	translator // for the nodes that compute from the batch size
	Batch
	graph     pb.GraphProto
	size      *node                        // the batch size, as a scalar
	names     map[*node]string             // by the first draft's nodes
	twins     map[*node][]*node            // the same node in each draft
	constants map[[sha256.Size]byte]string // names, by contents
	taken     map[string]bool
}

// Merge returns the one graph that gives each draft at its batch size. The outputs have these names.
func Merge(drafts []*Draft, batch Batch, outputs []string) (*pb.GraphProto, error) {
	m := &merger{
		Batch: batch, names: map[*node]string{}, twins: map[*node][]*node{},
		constants: map[[sha256.Size]byte]string{}, taken: map[string]bool{},
	}
	first := drafts[0]
	if slices.ContainsFunc(drafts, func(d *Draft) bool { return len(d.outputs) != len(outputs) }) {
		return nil, fmt.Errorf("the pass has %d outputs, and there are %d names", len(first.outputs), len(outputs))
	}
	all := slices.Concat(each(first.inputs, func(n *node) string { return n.name }), outputs)
	for _, name := range all {
		if name == "" || m.unique(name) != name {
			return nil, fmt.Errorf("the inputs and outputs need names of their own, and have %q", all)
		}
	}
	for i, input := range first.inputs {
		types := each(drafts, func(d *Draft) graph.Type { return d.inputTypes[i] })
		m.graph.Input = append(m.graph.Input, m.describe(input.name, types))
	}
	if len(drafts) > 1 {
		m.size = m.add("Gather", nil, m.add("Shape", nil, first.inputs[batch.Input]), m.integer(batch.Axis))
	}
	err := graph.Try(func() {
		for i, name := range outputs {
			y := m.emit(each(drafts, func(d *Draft) *node { return d.outputs[i] }))
			m.graph.Node = append(m.graph.Node, &pb.NodeProto{OpType: new("Identity"), Input: []string{y}, Output: []string{name}})
			types := each(drafts, func(d *Draft) graph.Type { return d.outputTypes[i] })
			m.graph.Output = append(m.graph.Output, m.describe(name, types))
		}
	})
	m.graph.Name = new("model")
	return &m.graph, err
}

// Outputs returns how many outputs the pass has.
func (d *Draft) Outputs() int { return len(d.outputs) }

func each[A, B any](as []A, f func(A) B) []B {
	bs := make([]B, len(as))
	for i, a := range as {
		bs[i] = f(a)
	}
	return bs
}

func (m *merger) unique(name string) string {
	for m.taken[name] {
		name += "_"
	}
	m.taken[name] = true
	return name
}

func (m *merger) describe(name string, types []graph.Type) *pb.ValueInfoProto {
	shape := new(pb.TensorShapeProto)
	for axis, size := range types[0].Shape {
		dim := new(pb.TensorShapeProto_Dimension)
		switch sizes := each(types, func(t graph.Type) int { return t.Shape[axis] }); {
		case slices.Min(sizes) == slices.Max(sizes):
			dim.Value = &pb.TensorShapeProto_Dimension_DimValue{DimValue: int64(size)}
		case slices.Equal(sizes, m.Sizes):
			dim.Value = &pb.TensorShapeProto_Dimension_DimParam{DimParam: "batch"}
		}
		shape.Dim = append(shape.Dim, dim)
	}
	t := &pb.TypeProto_Tensor{ElemType: new(pb.DataType(types[0].DType)), Shape: shape}
	return &pb.ValueInfoProto{Name: &name, Type: &pb.TypeProto{Value: &pb.TypeProto_TensorType{TensorType: t}}}
}

func (m *merger) fail(n *node, cause string) {
	graph.Fail("Export", nil, "the batch axis cannot be dynamic at %s: %s (sizes %v); use FixedShapes", n.origin, cause, m.Sizes)
}

// emit writes a node, given as it is in each draft, after those that it needs. It returns the name of its result.
func (m *merger) emit(twins []*node) string {
	n := twins[0]
	if n == nil {
		return ""
	}
	if n.kind == "" && !n.value.Defined() && !slices.ContainsFunc(twins, func(t *node) bool { return t.name != n.name }) {
		return n.name
	}
	if name, done := m.names[n]; done && slices.Equal(m.twins[n], twins) {
		return name
	}
	for _, t := range twins[1:] {
		sameAttributes := slices.EqualFunc(t.attributes, n.attributes, func(a, b *pb.AttributeProto) bool { return proto.Equal(a, b) })
		if t.kind != n.kind || t.name != n.name || len(t.in) != len(n.in) || !sameAttributes {
			m.fail(slices.MaxFunc(twins, func(a, b *node) int { return len(a.kind) - len(b.kind) }), "the pass records different ops")
		}
	}
	name := m.write(twins)
	m.names[n], m.twins[n] = name, twins
	return name
}

func (m *merger) write(twins []*node) string {
	n := twins[0]
	operand := func(i int) string { return m.emit(each(twins, func(t *node) *node { return t.in[i] })) }
	switch {
	case n.kind == unsupported:
		graph.Fail("Export", nil, "%s cannot be exported: %s", n.origin, n.name)
	case n.name != "":
		name := m.unique(n.name)
		m.graph.Initializer = append(m.graph.Initializer, pb.NewTensor(name, n.value))
		return name
	case n.kind == "":
		return m.writeConstant(twins)
	case !slices.ContainsFunc(twins, func(t *node) bool { return !t.idle }):
		return operand(0)
	}
	var in []string
	for i := range n.in {
		in = append(in, operand(i))
	}
	return m.append(n.kind, n.attributes, in)
}

// append adds a node to the graph, and returns the name of its last output.
func (m *merger) append(kind string, attrs []*pb.AttributeProto, in []string) string {
	name := m.unique(fmt.Sprintf("/%s_%d", kind, len(m.graph.Node)))
	out := []string{name}
	if kind == "TopK" {
		out = []string{m.unique(name + "_values"), name}
	}
	m.graph.Node = append(m.graph.Node, &pb.NodeProto{Name: &name, OpType: &kind, Attribute: attrs, Input: in, Output: out})
	return name
}

func (m *merger) writeConstant(twins []*node) string {
	x := twins[0].value
	data := x.Bytes()
	if slices.ContainsFunc(twins, func(t *node) bool { return t.value.DType() != x.DType() || !t.value.SameShape(x) }) {
		m.fail(twins[0], "a constant has different shapes")
	}
	if slices.ContainsFunc(twins[1:], func(t *node) bool { return !bytes.Equal(t.value.Bytes(), data) }) {
		return m.emit([]*node{m.fit(twins)})
	}
	key := sha256.Sum256(fmt.Append(data, typeOf(x)))
	if m.constants[key] == "" {
		value := &pb.AttributeProto{Name: new("value"), Type: pb.AttributeProto_TENSOR.Enum(), T: pb.NewTensor("", x)}
		m.constants[key] = m.append("Constant", []*pb.AttributeProto{value}, nil)
	}
	return m.constants[key]
}

// fit returns a node that computes constants from the batch size: each element is a × batch + b, for integers a and b.
func (m *merger) fit(twins []*node) *node {
	d := twins[0].value.DType()
	at := func(draft int) tensor { return ops.Cast(twins[draft].value, graph.Int64) }
	slope := ops.FloorDiv(ops.Sub(at(1), at(0)), m.Sizes[1]-m.Sizes[0])
	offset := ops.Sub(at(0), ops.Mul(slope, m.Sizes[0]))
	for i, t := range twins {
		if !bytes.Equal(ops.Cast(ops.Add(ops.Mul(slope, m.Sizes[i]), offset), d).Bytes(), t.value.Bytes()) {
			m.fail(t, "a number does not grow in step with the batch")
		}
	}
	n := m.cast(m.add("Add", nil, m.add("Mul", nil, m.size, m.constant(slope)), m.constant(offset)), d)
	n.idle = d == graph.Int64
	return n
}
