package autodiff_test

// The ops here are defined as another module would define them, through exported names alone.

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func sameTypes(_ []int, in []graph.Type) ([]graph.Type, error) { return in, nil }

func cubeInGo(_ []int, in []T) ([]T, error) {
	values := graph.Values[float64](in[0])
	for i, v := range values {
		values[i] = v * v * v
	}
	return []T{ops.Reshape(graph.New(values), in[0].Shape()...)}, nil
}

func cubeRule(n graph.Node, _ int, dy []T) T { return ops.Mul(dy[0], ops.Mul(3, ops.Square(n.In(0)))) }

var (
	cubeOp     = graph.Register(graph.OpDef{Name: "test.Cube", Shape: sameTypes, Func: cubeInGo, Grad: cubeRule})
	opaqueOp   = graph.Register(graph.OpDef{Name: "test.Opaque", Shape: sameTypes, Func: cubeInGo})
	composedOp = graph.Register(graph.OpDef{Name: "test.Composed", Expand: func(_ []int, in []T) []T {
		return []T{ops.Square(in[0]), ops.Abs(in[0]), ops.Sign(in[0])}
	}})
	// The expansion of this one passes no gradient, so only its rule can give the right one.
	ruledOp = graph.Register(graph.OpDef{Name: "test.Ruled", Grad: cubeRule, Expand: func(_ []int, in []T) []T {
		return []T{ops.Detach(ops.Pow(in[0], 3))}
	}})
	wrappingOp = graph.Register(graph.OpDef{Name: "test.Wrapping", Expand: func(_ []int, in []T) []T {
		return []T{checkpointed(customCube)(in[0])}
	}})
)

func cube(x T) T { return cubeOp.Apply(nil, x) }

func customCube(x T) T {
	square := ops.Square(x) // the rule captures a tensor
	return autodiff.CustomGrad(x.Tape(),
		func(xs []T) T { return opaqueOp.Apply(nil, xs[0]) },
		func(_ []T, _, dy T) []T { return []T{ops.Mul(dy, ops.Mul(3, square))} }, x)
}

func checkpointed(f func(x T) T) func(x T) T {
	return func(x T) T { return autodiff.Checkpoint(x.Tape(), func() T { return f(x) }) }
}

func mapped(f func(x T) T) func(x T) T {
	return func(x T) T { return ops.Reshape(each(f, ops.Flatten(x, 0)), x.Shape()...) }
}

// Every way to define x³ goes through every transformation, and is compared with closed forms.
func TestUserOpsUnderEveryTransformation(t *testing.T) {
	at, v := wave(1, 2, 2), wave(2, 2, 2)
	first, second := ops.Mul(3, ops.Square(at)), ops.Mul(6, at)
	diagonal := func(x T) T { return ops.Reshape(ops.Mul(ops.Eye(graph.Float64, 4, 4), ops.Flatten(x, 0)), 2, 2, 2, 2) }
	type function = func(x T) T
	definitions := map[string]function{
		"Func":          cube,
		"Expand":        func(x T) T { y := composedOp.Append(nil, nil, x); return ops.Mul(y[0], ops.Mul(y[1], y[2])) },
		"Expand, Grad":  func(x T) T { return ruledOp.Apply(nil, x) },
		"Expand, inner": func(x T) T { return wrappingOp.Apply(nil, x) },
		"CustomGrad":    customCube,
	}
	wrappers := map[string]func(function) function{
		"plain":              func(f function) function { return f },
		"Vmap":               mapped,
		"Vmap of Vmap":       func(f function) function { return mapped(mapped(f)) },
		"Checkpoint":         checkpointed,
		"Checkpoint twice":   func(f function) function { return checkpointed(checkpointed(f)) },
		"Vmap of Checkpoint": func(f function) function { return mapped(checkpointed(f)) },
		"Checkpoint of Vmap": func(f function) function { return checkpointed(mapped(f)) },
	}
	transformations := map[string]struct {
		want T
		of   func(f function, x T) T
	}{
		"value":       {ops.Pow(at, 3), func(f function, x T) T { return f(x) }},
		"Grad":        {first, func(f function, x T) T { return slope(f(x), x) }},
		"third order": {ops.FullLike(at, 6), func(f function, x T) T { return slope(slope(slope(f(x), x), x), x) }},
		"VJP":         {ops.Mul(first, v), func(f function, x T) T { return autodiff.VJP(f(x), v, x)[0] }},
		"JVP":         {ops.Mul(first, v), func(f function, x T) T { return autodiff.JVP(f(x), []T{x}, []T{v}) }},
		"Grad of JVP": {ops.Mul(second, v), func(f function, x T) T { return slope(autodiff.JVP(f(x), []T{x}, []T{v}), x) }},
		"HVP":         {ops.Mul(second, v), func(f function, x T) T { return autodiff.HVP(ops.Sum(f(x)), []T{x}, []T{v})[0] }},
		"Jacobian":    {diagonal(first), func(f function, x T) T { return autodiff.Jacobian(f(x), x) }},
		"Hessian":     {diagonal(second), func(f function, x T) T { return autodiff.Hessian(ops.Sum(f(x)), x) }},
		"Vmap of Hessian": {second, func(f function, x T) T {
			return mapped(func(x T) T { return autodiff.Hessian(f(x), x) })(x)
		}},
		"Grad of Vmap of Grad": {second, func(f function, x T) T {
			return slope(each(func(x T) T { return slope(f(x), x) }, x), x)
		}},
	}
	for definition, f := range definitions {
		for wrapper, wrap := range wrappers {
			for name, c := range transformations {
				t.Run(definition+"/"+wrapper+"/"+name, func(t *testing.T) {
					near(t, c.want, run(t, func(tape *graph.Tape) T { return c.of(wrap(f), tape.Watch(at)) }))
				})
			}
		}
		require.NoError(t, autodiff.CheckGrad(func(_ *graph.Tape, xs []T) T { return f(xs[0]) }, at), definition)
	}
}

func TestAnOpWithoutARuleIsAnError(t *testing.T) {
	opaque := func(x T) T { return opaqueOp.Apply(nil, x) }
	for _, f := range []func(T) T{opaque, mapped(opaque), checkpointed(opaque)} {
		fails(t, "op test.Opaque has no gradient rule", func(tape *graph.Tape) T {
			x := tape.Watch(vector(1, 2))
			return slope(ops.Add(x, f(x)), x)
		})
	}
}
