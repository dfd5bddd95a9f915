package opcases

import (
	"hash/fnv"
	"maps"
	"slices"

	"github.com/tapir/tapir/graph"
)

// T keeps rows short.
type T = graph.Tensor

// A Case is one row of the table.
type Case struct {
	Name   string
	Op     func(x []T) []T
	Torch  string              // the same function, as a Python expression of the list x
	Inputs func(n int) []Input // for about n elements, if the case is timed
	Timed  bool

	NoGradient bool // no gradient flows, or PyTorch has none to compare with
	Kink       bool // an input lies where finite differences mean nothing
	Random     bool // Op draws from the tape of x[0], so PyTorch gives only the results' types
	NoHalf     bool // the op or its inputs have no meaning in 16-bit floats
	Assigns    bool // Op assigns to a variable, which Vmap refuses
}

func (c Case) noGradient() Case { c.NoGradient = true; return c }
func (c Case) kink() Case       { c.Kink = true; return c }
func (c Case) random() Case     { c.Random = true; return c }
func (c Case) noHalf() Case     { c.NoHalf = true; return c }
func (c Case) assigns() Case    { c.Assigns = true; return c }

// Tensors returns the case's inputs for about n elements, with floats of type d.
func (c Case) Tensors(n int, d graph.DType) []T {
	name := fnv.New64a()
	name.Write([]byte(c.Name))
	var xs []T
	for i, input := range c.Inputs(n) {
		xs = append(xs, input.Tensor(d, name.Sum64()+uint64(i)))
	}
	return xs
}

// Differentiated returns the places of the inputs that gradients are taken for.
func (c Case) Differentiated(n int) (places []int) {
	for i, input := range c.Inputs(n) {
		if !c.NoGradient && !input.Fixed && input.DType.IsFloat() {
			places = append(places, i)
		}
	}
	return places
}

var groups = map[string][]Case{}

// Groups returns the names of the groups, sorted.
func Groups() []string { return slices.Sorted(maps.Keys(groups)) }

// Cases returns the rows of a group.
func Cases(group string) []Case { return slices.Clone(groups[group]) }

// group adds rows to a group.
func group(name string, cases ...Case) { groups[name] = append(groups[name], cases...) }

// A function is any of the forms that a row's op may have.
type function interface {
	func(T) T | func(T, T) T | func(T, T, T) T | func(T) (T, T) | func([]T) T | func([]T) []T
}

// row returns a case with inputs of a fixed size.
func row[F function](name string, f F, torch string, inputs ...Input) Case {
	return Case{Name: name, Op: general(f), Torch: torch, Inputs: func(int) in { return inputs }}
}

// timed returns a case whose inputs grow with an element count.
func timed[F function](name string, f F, torch string, inputs func(n int) in) Case {
	return Case{Name: name, Op: general(f), Torch: torch, Inputs: inputs, Timed: true}
}

func general(f any) func([]T) []T {
	switch f := f.(type) {
	case func(T) T:
		return func(x []T) []T { return []T{f(x[0])} }
	case func(T, T) T:
		return func(x []T) []T { return []T{f(x[0], x[1])} }
	case func(T, T, T) T:
		return func(x []T) []T { return []T{f(x[0], x[1], x[2])} }
	case func(T) (T, T):
		return func(x []T) []T { a, b := f(x[0]); return []T{a, b} }
	case func([]T) T:
		return func(x []T) []T { return []T{f(x)} }
	}
	return f.(func([]T) []T)
}

// along fixes the last argument of an op, as in along(ops.Softmax, -1).
func along[A any](f func(T, A) T, arg A) func(T) T { return func(x T) T { return f(x, arg) } }

// with fixes the variadic arguments of an op, as in with(ops.Sum, 0, 2).
func with[A any](f func(T, ...A) T, args ...A) func(T) T { return func(x T) T { return f(x, args...) } }
