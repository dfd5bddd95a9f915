// Package fuse turns a program into a short list of loops, and chooses how tensors lie in memory.
//
// It works in two ways at once. A tensor that has one user stays a lazy expression, which views
// rearrange for free and which its user inlines. A tensor that must be stored gets a loop, and
// that loop is then merged into an earlier one over the same elements if it can be: this gives
// products their epilogues, and does a whole optimizer update in one pass. Stores that nothing
// reads any longer are dropped at the end.
package fuse

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/backends/internal/simplify"
)

// A Target is what fusion needs to know of a device.
type Target struct {
	VectorBytes int
	MaxAccesses int  // in one loop
	Folds       bool // whether a product may have several sums
	// Threaded says that each index has a thread, not a lane of a vector. Types of any size then
	// share a loop, axes may be cut anywhere, and the factors of a product may be 16-bit floats.
	Threaded bool
	// Fuses reports whether an instruction, given the type of its last operand, can share a loop
	// with others. Even those share a loop only with types of their own size, and with bools.
	Fuses func(op backends.Primitive, operand, result backends.DType) bool
	// Strided reports whether a primitive that is not a loop takes operands with any strides,
	// given its step's DataType.
	Strided func(op backends.Primitive, d backends.DType) bool
}

// A Schedule is a program as steps that run one after another.
type Schedule struct {
	Steps []*Step
	// Flags has a uint32 for each of the Require nodes in Requires. They start a run at zero.
	Flags    *loop.Buffer
	Requires []int
}

// A Step is a loop, or else one node that loops cannot express.
type Step struct {
	Loop   *loop.Loop
	Pinned bool // whether it must not run before the steps ahead of it, though it reads nothing of theirs

	Node    *backends.Node
	Index   int // of Node in the program, or of the node that the loop was begun for
	In, Out []Operand

	position int
}

// An Operand is a tensor in memory. A step's results are row-major. The result of a scatter or
// of a sum over ranks is its first operand, which it changes in place. A CheckIndex has no result,
// but may have a second operand: a bool that is false if it will pass.
type Operand struct {
	backends.Type
	loop.Access
}

// Buffers returns the buffers that the step touches.
func (s *Step) Buffers() (buffers []*loop.Buffer) {
	if s.Loop != nil {
		return s.Loop.Buffers(nil)
	}
	for _, o := range slices.Concat(s.In, s.Out) {
		buffers = o.Buffers(buffers)
	}
	return buffers
}

type fuser struct {
	Target
	Schedule
	nodes   []backends.Node
	users   [][]int
	outputs map[int][]int       // those of the program that each node is
	homes   map[int]loop.Access // of the nodes that have been given memory ahead of their turn
	wishes  *wishes
	tensors []tensor
	results map[int][]Operand // of each Call
	inputs  int
	current int // the node being lowered

	prelude []*Step // small steps that depend on no other, and go first
	writer  map[*loop.Buffer]*Step
	reader  map[*loop.Buffer]*Step
}

// Program returns the schedule of p.
func Program(p *backends.Program, target Target) *Schedule {
	p = simplify.Program(p)
	users := usersOf(p)
	f := &fuser{
		Target: target, Schedule: Schedule{Flags: &loop.Buffer{DType: backends.Uint32}},
		nodes: p.Nodes, users: users, homes: map[int]loop.Access{}, wishes: newWishes(p, users),
		tensors: make([]tensor, len(p.Nodes)), outputs: map[int][]int{},
		results: map[int][]Operand{}, writer: map[*loop.Buffer]*Step{}, reader: map[*loop.Buffer]*Step{},
	}
	for i, node := range p.Outputs {
		f.outputs[node] = append(f.outputs[node], i)
	}
	for i := range p.Nodes {
		if p.Nodes[i].Op == 0 {
			continue
		}
		f.current = i
		x := f.lower(i)
		f.claim(x.Loop)
		if x.Loop != nil && len(users[i])+len(f.outputs[i]) > 1 {
			x = f.share(i, x)
		}
		f.tensors[i] = x
		for _, output := range f.outputs[i] {
			f.output(x, output)
		}
	}
	f.Steps = append(f.prelude, f.Steps...)
	f.dropUnreadStores()
	f.foldProducts()
	return &f.Schedule
}

// claim makes the node being lowered the origin of the arithmetic in l that has none.
func (f *fuser) claim(l *loop.Loop) {
	for i := 0; l != nil && i < len(l.Code); i++ {
		if in := &l.Code[i]; in.Arity > 0 && in.Origin == 0 {
			in.Origin = int32(f.current)
		}
	}
}

// usersOf returns the nodes that use each node.
func usersOf(p *backends.Program) [][]int {
	users := make([][]int, len(p.Nodes))
	for i, n := range p.Nodes {
		for _, operand := range n.In {
			if known := users[operand]; len(known) == 0 || known[len(known)-1] != i {
				users[operand] = append(known, i)
			}
		}
	}
	return users
}

// lower returns the tensor of node i, having added whatever steps that takes.
func (f *fuser) lower(i int) tensor {
	n := &f.nodes[i]
	in := make([]tensor, len(n.In))
	for j, operand := range n.In {
		in[j] = f.tensors[operand]
	}
	switch op := n.Op; {
	case op == backends.Input:
		return f.input(n)
	case op == backends.Require:
		f.require(in[0], i)
		return tensor{}
	case op == backends.Result:
		return stored(f.results[n.In[0]][n.Attr[0]])
	case op == backends.Constant || n.Len() == 0 && !op.CanFail():
		return constant(n.Type, n.Value)
	case op == backends.Iota:
		return f.iota(n.Type)
	case op == backends.Add && in[1].Loop == nil:
		return f.addSlice(in[0], &f.nodes[n.In[1]])
	case op.IsElementwise():
		return f.elementwise(op, n.Type, in...)
	case op.IsView():
		return f.view(n, in)
	case op == backends.Contract:
		return f.contract(i, n.Type, in[0], in[1])
	case backends.ReduceSum <= op && op <= backends.ReduceMin:
		return f.reduce(op, n.Type, in[0])
	case op == backends.Pad:
		return f.pad(i, in[0], in[1])
	case op == backends.Concat:
		return f.concat(i, in)
	case op == backends.Unslice:
		return f.unslice(i)
	case op == backends.Overlap:
		return f.overlap(n, in[0])
	case op == backends.Barrier:
		return f.barrier(in[0])
	}
	return f.node(i, in)
}

func (f *fuser) input(n *backends.Node) tensor {
	a := loop.Access{Buffer: &loop.Buffer{DType: n.DType, Role: loop.Input, Index: f.inputs, Lasting: n.Lasting && !f.Threaded}, Strides: n.Attr}
	f.inputs++
	if n.Len() == 0 {
		return constant(n.Type, 0)
	}
	_, a.Buffer.Len = a.Extent(n.Shape)
	return stored(Operand{n.Type, a})
}

// output makes x the program's output number index: by giving it x's own buffer, if that is possible.
func (f *fuser) output(x tensor, index int) {
	a, ok := x.access()
	if !ok || a.Buffer.Role != loop.Temporary || a.Buffer.Len != x.Len() || !isRowMajor(a, x.Shape) {
		a = f.storeIn(x, loop.Span(len(x.Shape))).Access
	}
	a.Buffer.Role, a.Buffer.Index = loop.Output, index
}

func (f *fuser) require(ok tensor, node int) {
	l := ok.Clone()
	flag := loop.Access{Buffer: f.Flags, Offset: f.Flags.Len, Strides: make([]int, len(l.Shape))}
	l.Sinks = []loop.Sink{{Value: ok.value, Access: l.Use(flag), Require: true}}
	f.Flags.Len++
	f.Requires = append(f.Requires, node)
	f.emit(l.Reorder(ok.order()))
}

// barrier copies x in a step of its own, which all that uses the copy then has to follow.
func (f *fuser) barrier(x tensor) tensor {
	from := f.store(x)
	order := stored(from).order()
	to := Operand{from.Type, loop.Dense(from.DType, from.Shape, order)}
	f.append(&Step{Loop: loop.Copy(from.Shape, from.Access, to.Access).Reorder(order).Coalesce(), Pinned: true, Index: f.current})
	return stored(to)
}
