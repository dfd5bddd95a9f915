package program

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/protobuf/proto"

	"github.com/tapir/tapir/formats/onnx/internal/operator"
	"github.com/tapir/tapir/formats/onnx/internal/pb"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

const maxSchedules = 64

type compiler struct {
	*Program
	dialect operator.Dialect
	read    func(*pb.TensorProto) (graph.Tensor, error)
	kernels map[string]*kernel
	stored  []stored
}

// A stored tensor is an initializer, or the value of a Constant node.
type stored struct {
	name        string
	slot        int
	initializer bool
}

// A scope gives the slots of the names in a graph, and in those around it.
type scope struct {
	slots map[string]int
	outer *scope
}

func (s *scope) find(name string) (int, error) {
	for ; s != nil; s = s.outer {
		if slot, ok := s.slots[name]; ok {
			return slot, nil
		}
	}
	return 0, fmt.Errorf("the value %q is used before anything makes it", name)
}

// Compile returns the program for g, whose runs are given the inputs with these names, and then
// the weights that it returns. It gets each tensor from read.
func Compile(
	g *pb.GraphProto, dialect operator.Dialect, inputs []string, read func(*pb.TensorProto) (graph.Tensor, error),
) (*Program, []Weight, error) {
	schedules, err := lru.New[string, *schedule](maxSchedules)
	if err != nil {
		return nil, nil, err
	}
	p := &Program{Operators: map[string]int{}, constants: map[int]graph.Tensor{}, schedules: schedules}
	countOperators(g, p.Operators)
	if names := slices.DeleteFunc(slices.Sorted(maps.Keys(p.Operators)), supported); len(names) > 0 {
		return nil, nil, fmt.Errorf("unsupported operators: %s", strings.Join(names, ", "))
	}
	c := &compiler{Program: p, dialect: dialect, read: read, kernels: map[string]*kernel{}}
	outermost := &scope{slots: map[string]int{}}
	for _, name := range inputs {
		p.sources = append(p.sources, c.declare(outermost, name))
	}
	if p.main, err = c.block(g, outermost); err != nil {
		return nil, nil, err
	}
	weights := c.chooseWeights()
	c.findLinears(weights)
	return p, weights, nil
}

// Operators returns the names of the operators that can be compiled, sorted.
func Operators() []string {
	return slices.Sorted(slices.Values(append(operator.Names(), "Constant", "If")))
}

func supported(kind string) bool {
	_, found := operator.Find(kind)
	return found || kind == "Constant" || kind == "If"
}

func countOperators(g *pb.GraphProto, counts map[string]int) {
	for _, n := range g.GetNode() {
		if domain := n.GetDomain(); domain != "" && domain != "ai.onnx" {
			counts[domain+"."+n.GetOpType()]++
		} else {
			counts[n.GetOpType()]++
		}
		for _, a := range n.GetAttribute() {
			countOperators(a.GetG(), counts)
		}
	}
}

func (c *compiler) declare(s *scope, name string) int {
	s.slots[name] = c.slots
	c.slots++
	return c.slots - 1
}

func (c *compiler) store(s *scope, name string, t *pb.TensorProto, initializer bool) error {
	x, err := c.read(t)
	if err == nil {
		err = graph.Try(func() { x = ops.Cast(x, x.DType().Wide()) })
	}
	if err != nil {
		return fmt.Errorf("tensor %q: %w", name, err)
	}
	slot := c.declare(s, name)
	c.constants[slot], c.stored = x, append(c.stored, stored{name, slot, initializer})
	return nil
}

func (c *compiler) block(g *pb.GraphProto, outer *scope) (b block, err error) {
	if len(g.GetSparseInitializer()) > 0 {
		return b, fmt.Errorf("graph %q has sparse initializers, which are not supported", g.GetName())
	}
	s := &scope{slots: map[string]int{}, outer: outer}
	for _, t := range g.GetInitializer() {
		if err := c.store(s, t.GetName(), t, true); err != nil {
			return b, err
		}
	}
	for _, n := range g.GetNode() {
		if err := c.node(&b, s, n); err != nil {
			return b, fmt.Errorf("%s node %q: %w", n.GetOpType(), nameOf(n), err)
		}
	}
	for _, output := range g.GetOutput() {
		slot, err := s.find(output.GetName())
		if err != nil {
			return b, err
		}
		b.outputs = append(b.outputs, slot)
	}
	return b, nil
}

// nameOf returns the name of a node or, as that is optional, of its first output.
func nameOf(n *pb.NodeProto) string {
	if n.GetName() == "" && len(n.GetOutput()) > 0 {
		return n.GetOutput()[0]
	}
	return n.GetName()
}

// node appends a node to b.
func (c *compiler) node(b *block, s *scope, source *pb.NodeProto) (err error) {
	outputs, attributes := source.GetOutput(), map[string]*pb.AttributeProto{}
	for len(outputs) > 0 && outputs[len(outputs)-1] == "" {
		outputs = outputs[:len(outputs)-1]
	}
	if len(outputs) == 0 {
		return nil
	}
	for _, a := range source.GetAttribute() {
		attributes[a.GetName()] = a
	}
	n := &node{name: nameOf(source), kind: source.GetOpType()}
	for _, name := range source.GetInput() {
		slot := absent
		if name != "" {
			if slot, err = s.find(name); err != nil {
				return err
			}
		}
		n.in = append(n.in, slot)
	}
	switch n.kind {
	case "Constant":
		t, err := constantOf(source)
		if err != nil {
			return err
		}
		return c.store(s, outputs[0], t, false)
	case "If":
		err = c.branches(n, s, attributes, len(source.GetOutput()))
	default:
		n.kernel, err = c.kernel(source, operator.Node{Dialect: c.dialect, Outputs: len(outputs), Attributes: attributes})
	}
	for _, name := range outputs {
		n.out = append(n.out, c.declare(s, name))
	}
	b.nodes = append(b.nodes, n)
	return err
}

func (c *compiler) branches(n *node, s *scope, attributes map[string]*pb.AttributeProto, outputs int) error {
	if len(n.in) != 1 || n.in[0] == absent {
		return fmt.Errorf("it has %d inputs, and needs one condition", len(n.in))
	}
	for _, name := range []string{"then_branch", "else_branch"} {
		branch, err := c.block(attributes[name].GetG(), s)
		if err != nil {
			return err
		}
		if len(branch.outputs) != outputs {
			return fmt.Errorf("%s has %d outputs, not %d", name, len(branch.outputs), outputs)
		}
		n.branches = append(n.branches, branch)
	}
	return nil
}

func (c *compiler) kernel(source *pb.NodeProto, settings operator.Node) (*kernel, error) {
	kind := source.GetOpType()
	if kind == "Cast" {
		if _, err := pb.DType(int32(settings.Attributes["to"].GetI())); err != nil {
			return nil, err
		}
	}
	attributes, err := proto.Marshal(&pb.NodeProto{Attribute: source.GetAttribute()})
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%s %d %s", kind, settings.Outputs, attributes)
	if c.kernels[key] == nil {
		k := &kernel{settings: settings}
		k.Operator, _ = operator.Find(kind)
		k.op = graph.NewOp(graph.OpDef{Name: "onnx." + kind, Expand: func(attr []int, in []graph.Tensor) []graph.Tensor {
			return k.apply(unbake(attr, in))
		}})
		c.kernels[key] = k
	}
	return c.kernels[key], nil
}

// constantOf returns the value of a Constant node, whichever attribute has it.
func constantOf(n *pb.NodeProto) (*pb.TensorProto, error) {
	if len(n.GetAttribute()) != 1 {
		return nil, fmt.Errorf("it has %d attributes, not 1", len(n.GetAttribute()))
	}
	switch a := n.GetAttribute()[0]; a.GetName() {
	case "value":
		return a.GetT(), nil
	case "value_float":
		return pb.NewTensor("", graph.Scalar(a.GetF())), nil
	case "value_floats":
		return pb.NewTensor("", graph.New(a.GetFloats())), nil
	case "value_int":
		return pb.NewTensor("", graph.Scalar(a.GetI())), nil
	case "value_ints":
		return pb.NewTensor("", graph.New(a.GetInts())), nil
	default:
		return nil, fmt.Errorf("%s is not supported", a.GetName())
	}
}
