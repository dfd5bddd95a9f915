package autodiff

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Results is what a function given to [Vmap] or [Checkpoint] returns: one tensor or several.
type Results interface {
	graph.Tensor | []graph.Tensor
}

// Vmap applies f to each example of xs, whose first axis counts the examples, and stacks the
// results along a new first axis. Tensors that f captures and variables that it reads are shared
// by all examples. A random op gives each example its own draws.
//
// f is called once, on tensors that stand for any example, and its ops are replaced by ones that
// do the whole batch. So f cannot read elements or assign, and what it computes from an example
// can leave it only by being returned.
func Vmap[R Results](t *graph.Tape, f func(xs []graph.Tensor) R, xs ...graph.Tensor) R {
	if len(xs) == 0 {
		graph.Fail("Vmap", nil, "there is no tensor to map over")
	}
	for _, x := range xs {
		if x.Rank() == 0 || x.Dim(0) != xs[0].Dim(0) {
			graph.Fail("Vmap", xs, "each tensor must have a first axis that counts the examples, and the counts must agree")
		}
	}
	return resultsAs[R](newBatch(t, xs[0].Dim(0)).apply(xs, slices.Repeat([]int{1}, len(xs)), func(xs []graph.Tensor) []graph.Tensor {
		return listOf("Vmap", f(xs))
	}))
}

// listOf returns what the function given to op has returned, in a new slice.
func listOf[R Results](op string, results R) []graph.Tensor {
	list, several := any(results).([]graph.Tensor)
	if !several {
		list = []graph.Tensor{any(results).(graph.Tensor)}
	}
	if i := slices.IndexFunc(list, func(y graph.Tensor) bool { return !y.Defined() }); i >= 0 {
		graph.Fail(op, nil, "result %d of the function is the zero Tensor", i)
	}
	return slices.Clone(list)
}

func resultsAs[R Results](list []graph.Tensor) R {
	if results, several := any(list).(R); several {
		return results
	}
	return any(list[0]).(R)
}

// A batch rewrites ops on one example into ops on all. It outlives its Vmap where a closure that
// gives a gradient has captured tensors of an example.
type batch struct {
	tape     *graph.Tape
	size     int
	replaced map[int]replacement // by the index of the tensor that was recorded for one example
}

type replacement struct {
	graph.Tensor
	batched bool // whether it has a first axis of examples, or is the same for all
}

func newBatch(t *graph.Tape, size int) *batch { return &batch{t, size, map[int]replacement{}} }

// apply is Vmap, where only the flagged ones of xs have an axis of examples. The zero Tensor
// passes through, both ways.
func (b *batch) apply(xs []graph.Tensor, batched []int, f func(xs []graph.Tensor) []graph.Tensor) (ys []graph.Tensor) {
	b.tape.Draft("Vmap", func(randomKeys func() []graph.Tensor) (discard []int) {
		from, examples := b.tape.NumNodes(), slices.Clone(xs)
		for i, x := range xs {
			if x.Defined() && batched[i] != 0 {
				x = b.tape.Watch(x)
				examples[i] = exampleOp.Apply(nil, x)
				b.replace(examples[i], x)
			}
		}
		ys = f(examples)
		to := b.tape.NumNodes()
		for _, key := range randomKeys() {
			steps := ops.Mul(b.tape.RandomKey(), ops.Arange(graph.Uint64, 0, b.size, 1))
			b.replace(key, ops.Add(key, steps))
		}
		for i := from; i < to; i++ {
			if b.rewrite(b.tape.Node(i)) {
				discard = append(discard, i)
			}
		}
		for i, y := range ys {
			if y.Defined() {
				ys[i] = b.lookUp(b.tape.Watch(y)).whole(b.size)
			}
		}
		return discard
	})
	return ys
}

// replace says that all is what example stands for.
func (b *batch) replace(example, all graph.Tensor) {
	b.replaced[indexOf(example)] = replacement{all, all.Rank() > example.Rank()}
}

func (b *batch) lookUp(x graph.Tensor) replacement {
	if r, ok := b.replaced[indexOf(x)]; ok {
		return r
	}
	return replacement{Tensor: x}
}

// whole returns the tensor with an axis of examples, which a shared one gets by broadcasting.
func (r replacement) whole(size int) graph.Tensor {
	if r.batched {
		return r.Tensor
	}
	return ops.Expand(r.Tensor, withBatch(size, r.Shape())...)
}

// rewrite records what replaces a node, and reports false if the node serves all examples as it is.
func (b *batch) rewrite(n graph.Node) bool {
	if n.NumOut() > 0 && b.lookUp(n.Out(0)).Tensor != n.Out(0) {
		return true // its results are known already
	}
	in, batched, changed := operandsOf(nil, n), make([]int, n.NumIn()), false
	for i, x := range in {
		r := b.lookUp(x)
		in[i], batched[i], changed = r.Tensor, flag(r.batched), changed || r.Tensor != x
	}
	var results []graph.Tensor
	switch op := n.Op(); {
	case op == closureOp:
		results = b.closure(n, in, batched)
	case !changed:
		return false
	case !slices.Contains(batched, 1) || sharesResult(op.Def().Primitive, batched):
		results = op.Append(nil, n.Attr(), in...)
	default:
		results = op.Batched(batchedOf).Append(nil, slices.Concat(n.Attr(), batched), in...)
	}
	for i, y := range results {
		b.replace(n.Out(i), y)
	}
	return true
}

// sharesResult reports whether p takes no elements from its batched operands.
func sharesResult(p backends.Primitive, batched []int) bool {
	return p == backends.Iota || p == backends.Barrier && batched[0] == 0
}

// exampleOp gives a tensor that stands for any example of its operand. It never runs.
var exampleOp = graph.NewOp(graph.OpDef{
	Name:      "Example",
	Primitive: backends.Cast,
	Shape: func(_ []int, in []graph.Type) ([]graph.Type, error) {
		return []graph.Type{{DType: in[0].DType, Shape: in[0].Shape[1:]}}, nil
	},
	Grad: func(n graph.Node, _ int, _ []graph.Tensor) graph.Tensor {
		graph.Fail("Vmap", []graph.Tensor{n.In(0)},
			"a gradient taken inside Vmap cannot flow into the batch: compute it inside, or Detach it")
		return graph.Tensor{}
	},
})

func withBatch(size int, shape []int) []int { return slices.Concat([]int{size}, shape) }
