package layers

import (
	"reflect"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/convert"
)

// Cast converts the floating-point variables of a model, buffers included, to the floating-point type d. The statistics of
// a batch norm keep at least 32 bits, or they would stall. A value that is too large for d is an error, and nothing changes.
func Cast(model any, d graph.DType) {
	if !d.Valid() || !d.IsFloat() {
		graph.Fail("Cast", nil, "a model cannot be converted to %v, which is not a floating-point type", d)
	}
	w, statistics := walk(model), map[*graph.Var]bool{}
	for _, p := range w.parts {
		for _, v := range p.Vars {
			statistics[v.Var] = v.Buffer && p.Type == reflect.TypeFor[BatchNorm]()
		}
	}
	values := map[*graph.Var]graph.Tensor{}
	for _, v := range w.found {
		to := d
		if statistics[v.Var] {
			to = d.Wide()
		}
		if from := v.Var.Type().DType; from.IsFloat() && from != to {
			var err error
			if values[v.Var], err = convert.To(v.Path, v.Var.Value(), to); err != nil {
				graph.Fail("Cast", nil, "%w", err)
			}
		}
	}
	graph.SetAll(values)
}
