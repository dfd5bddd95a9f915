package layers

import (
	"reflect"
	"slices"

	"github.com/tapir/tapir/graph"
)

// A Layer maps one tensor to another.
type Layer interface {
	Forward(t *graph.Tape, x graph.Tensor) graph.Tensor
}

// cloneLayers returns a copy of a container's layers, or fails op if one is nil.
func cloneLayers(op string, layers []Layer) []Layer {
	if i := slices.IndexFunc(layers, isNil[Layer]); i >= 0 {
		graph.Fail(op, nil, "layer %d is nil", i)
	}
	return slices.Clone(layers)
}

// isNil reports whether l is nil or a nil pointer, as a model's field is until it is set.
func isNil[T any](l T) bool {
	v := reflect.ValueOf(l)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// readOptional returns the value of v, or the zero Tensor if v is nil.
func readOptional(t *graph.Tape, v *graph.Var) graph.Tensor {
	if v == nil {
		return graph.Tensor{}
	}
	return t.Read(v)
}
