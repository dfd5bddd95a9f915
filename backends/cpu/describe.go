package cpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/irregular"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/tiling"
	"github.com/tapir/tapir/backends/internal/fuse"
	"github.com/tapir/tapir/backends/internal/loop"
)

// A source is a stage of a unit, and the fused loops that it was cut from: one, but for a band.
type source struct {
	tiling.Stage
	steps []*fuse.Step
}

// heaviest returns the loop with the most work.
func (s source) heaviest() *fuse.Step {
	return slices.MaxFunc(s.steps, func(a, b *fuse.Step) int { return cmp.Compare(weight(a), weight(b)) })
}

// weight estimates the instructions of a loop.
func weight(s *fuse.Step) float64 {
	l := s.Loop
	if _, _, ok := l.Product(); ok {
		return float64(len(l.Sums())*l.Len() + l.Count(l.Axes(false))*l.Cost())
	}
	return float64(l.Len() * (l.Cost() + 2*len(l.Accesses)))
}

// Describe implements [backends.Profiler]. It plans the program again, so that plans need not keep what only a profile wants.
func (d device) Describe(p *backends.Program) (*backends.Description, error) {
	_, units := d.schedule(p)
	description, owners, numbers := new(backends.Description), inheritances(units), map[*loop.Buffer]int{}
	for i, u := range units {
		k, traffic, err := d.describe(u)
		if err != nil {
			return nil, err
		}
		description.Kernels = append(description.Kernels, k)
		for _, b := range u.buffers {
			reads, writes := traffic[loop.Flow{Buffer: b}] != nil, traffic[loop.Flow{Buffer: b, Writes: true}] != nil
			if b.Role != loop.Temporary || !reads && !writes {
				continue
			}
			if _, known := numbers[b]; !known {
				numbers[b] = len(description.Temporaries)
				description.Temporaries = append(description.Temporaries,
					backends.Temporary{Node: u.maker(b), Bytes: b.Bytes(), Inherits: cmp.Or(owners[b], b) != b})
			}
			buffer := &description.Temporaries[numbers[b]]
			if reads {
				buffer.Readers = slices.Compact(append(buffer.Readers, i))
			}
			if writes {
				buffer.Writers = slices.Compact(append(buffer.Writers, i))
			}
		}
	}
	return description, nil
}

func (d device) describe(u unit) (backends.Kernel, loop.Traffic, error) {
	if u.node != nil && u.node.Node.IsSum() {
		return describeSum(u)
	}
	if u.node != nil {
		return d.describeNode(u.node)
	}
	k, traffic := backends.Kernel{Shares: map[int]float64{}}, loop.Traffic{}
	for _, tile := range u.Tiles {
		k.Tasks += tile.Tasks()
		for _, spec := range tile.Kernels {
			k.FLOPs += spec.FLOPs()
			k.MatrixUnits = k.MatrixUnits || slices.ContainsFunc(spec.Code, func(in loop.Instr) bool {
				return in.Op == backends.Contract && in.Value == loop.Paired
			})
			traffic.Add(spec.Loop)
		}
	}
	for _, s := range u.sources {
		var total float64
		for _, step := range s.steps {
			total += weight(step)
		}
		for _, step := range s.steps {
			step.Loop.Shares(k.Shares, float64(s.Cycles+1)*weight(step)/total, step.Index)
		}
	}
	main := slices.MaxFunc(u.sources, func(a, b source) int { return a.Cycles - b.Cycles })
	k.Kind, k.Detail = main.kind()
	if u.derivation != nil {
		k.Kind, k.Cost, traffic = "kept", backends.Cost{}, nil
	}
	if len(u.sources) > 1 {
		k.Detail += fmt.Sprintf(" +%d more", len(u.sources)-1)
	}
	if !u.parallel() && k.Tasks > 1 {
		k.Detail += " (one core)"
	}
	k.Bytes, k.DType = traffic.Bytes(), main.heaviest().Loop.DType()
	return k, traffic, nil
}

// kind says what part of its loop's work a stage does, and gives the sizes of that loop.
func (s source) kind() (kind, detail string) {
	l, kernels := s.heaviest().Loop, s.Tiles[0].Kernels
	has := func(test func(loop.Instr) bool) bool {
		return slices.ContainsFunc(kernels, func(k kernel.Spec) bool { return slices.ContainsFunc(k.Code, test) })
	}
	computes := func(in loop.Instr) bool { return in.Arity > 0 }
	_, _, product := l.Product()
	detail = l.Sizes()
	multiplies := has(func(in loop.Instr) bool { return in.Op == backends.Contract })
	switch stored := l.Stored(nil); {
	case len(s.Tiles[0].Runs) > 1 && len(s.steps) > 1:
		return "band", fmt.Sprintf("%s and %d more loops", detail, len(s.steps)-1)
	case multiplies && len(kernels) > 1:
		return "winograd", detail
	case multiplies, product && kernels[0].Dots != kernel.Dots{}:
		return "product", detail
	case !has(computes) && !slices.Contains(stored, kernels[0].Accesses[kernels[0].Sinks[0].Access].Buffer):
		return "packing", detail
	case !has(computes):
		return "copy", detail
	case product && has(func(in loop.Instr) bool { return in.Reduces() }):
		return "partial sums", detail
	case product:
		return "transform", detail
	case slices.Contains(l.Reduced, true):
		return "reduction", detail
	}
	return "loop", detail
}

func (d device) describeNode(s *fuse.Step) (backends.Kernel, loop.Traffic, error) {
	op, traffic := s.Node.Op, loop.Traffic{}
	k := backends.Kernel{Kind: "irregular", DType: s.DataType(), Tasks: 1, Shares: map[int]float64{s.Index: 1}}
	switch {
	case op == backends.CheckIndex:
		k.Kind = "check"
	case irregular.Has(op, s.DataType()):
		compiled, err := irregular.New(d.isa, s)
		if err != nil {
			return k, nil, err
		}
		k.Tasks = compiled.Tasks
	default:
		k.Kind = "plain Go"
	}
	shape := s.Node.Shape
	indexed := op == backends.Gather || op == backends.Scatter || op == backends.ScatterAdd
	if indexed {
		shape = s.In[1].Shape
	}
	// Of the tensor that is indexed, no more is touched than the index has elements.
	touch := func(o fuse.Operand, writes bool) {
		if indexed && o.Buffer == s.In[0].Buffer && o.Len() > s.In[1].Len() {
			o.Shape, o.Strides = []int{s.In[1].Len()}, []int{1}
		}
		traffic.Touch(o.Access, o.Shape, writes)
	}
	for _, o := range s.In {
		touch(o, false)
	}
	for _, o := range s.Out {
		touch(o, true)
	}
	k.Detail, k.Bytes = fmt.Sprint(shape), traffic.Bytes()
	k.FLOPs = op.FLOPs(k.DType) * int64(backends.Type{Shape: shape}.Len())
	return k, traffic, nil
}

func describeSum(u unit) (backends.Kernel, loop.Traffic, error) {
	sum, traffic := u.node.Out[0], loop.Traffic{}
	k := backends.Kernel{Kind: "send", Detail: fmt.Sprint(sum.Shape), DType: sum.DType, Tasks: 1, Shares: map[int]float64{u.node.Index: 1}}
	if u.awaits {
		k.Kind = "wait"
	}
	traffic.Touch(sum.Access, sum.Shape, u.awaits)
	k.Bytes = traffic.Bytes()
	return k, traffic, nil
}

// maker returns the node whose value a unit stores in a buffer, or else the one that it does so for.
func (u *unit) maker(b *loop.Buffer) int {
	if u.node != nil {
		return u.node.Index
	}
	for _, s := range u.sources {
		for _, tile := range s.Tiles {
			for _, k := range tile.Kernels {
				for _, sink := range k.Sinks {
					if k.Accesses[sink.Access].Buffer == b {
						return cmp.Or(int(k.Code[sink.Value].Origin), s.steps[0].Index)
					}
				}
			}
		}
	}
	return u.sources[0].steps[0].Index
}
