package autodiff

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A region is a copy of the ops by which a function computed its results, to record again
// without calling the function.
type region struct {
	steps           []step
	inputs, results []graph.Tensor
	computed        []int // the indices of the steps' results
}

type step struct {
	op      *graph.Op
	attr    []int
	in, out []graph.Tensor
}

// regionOf calls f. The region's inputs are xs, then all else that f's results take from before it.
func regionOf(t *graph.Tape, xs []graph.Tensor, f func() []graph.Tensor) *region {
	from := t.NumNodes()
	r := &region{inputs: slices.Clone(xs), results: watchAll(t, f())}
	unmade := map[graph.Tensor]bool{} // what the results need, and no step so far makes
	for _, y := range r.results {
		unmade[y] = true
	}
	for i := t.NumNodes() - 1; i >= from; i-- {
		n := t.Node(i)
		s := step{n.Op(), n.Attr(), operandsOf(nil, n), resultsOf(n)}
		if !slices.ContainsFunc(s.out, func(y graph.Tensor) bool { return unmade[y] }) {
			continue
		}
		for _, y := range s.out {
			delete(unmade, y)
			r.computed = append(r.computed, indexOf(y))
		}
		for _, x := range s.in {
			unmade[x] = true
		}
		r.steps = append(r.steps, s)
	}
	slices.Reverse(r.steps)
	for _, x := range xs {
		delete(unmade, x)
	}
	for x := range unmade {
		r.inputs = append(r.inputs, x)
	}
	slices.SortFunc(r.inputs[len(xs):], func(a, b graph.Tensor) int { return indexOf(a) - indexOf(b) })
	return r
}

// pullBack records the region on other inputs, and returns the gradients of those that are
// needed, which nothing else may have used.
func (r *region) pullBack(inputs, dys []graph.Tensor, needed []bool) []graph.Tensor {
	var wanted []graph.Tensor
	copies := map[graph.Tensor]graph.Tensor{}
	for i, x := range inputs {
		if copies[r.inputs[i]] = x; needed[i] {
			wanted = append(wanted, x)
		}
	}
	grads := make([]graph.Tensor, len(inputs))
	if len(wanted) == 0 {
		return grads
	}
	copied := func(originals []graph.Tensor) []graph.Tensor {
		xs := make([]graph.Tensor, len(originals))
		for i, x := range originals {
			xs[i] = copies[x]
		}
		return xs
	}
	for _, s := range r.steps {
		for i, y := range s.op.Append(nil, s.attr, copied(s.in)...) {
			copies[s.out[i]] = y
		}
	}
	found := pullBackSome(copied(r.results), dys, wanted)
	for i := range grads {
		if needed[i] {
			grads[i], found = found[0], found[1:]
		}
	}
	return grads
}

// alias returns x as a new tensor, whose gradient is only that of its own uses.
func alias(x graph.Tensor) graph.Tensor { return ops.Reshape(x, x.Shape()...) }
