// Package named matches the tensors of a file with the variables of a model, by name.
package named

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
)

// A Model is the variables of a model, with the ties among their paths.
type Model struct {
	Vars []layers.NamedVar
	ties map[string]string
}

// ModelOf finds the variables of a model. If that is a map or a list, a plain tensor in it is an error, since it would be passed over.
func ModelOf(model any) (m Model, err error) {
	if all := reflect.ValueOf(model); all.Kind() == reflect.Map || all.Kind() == reflect.Slice {
		for key, entry := range all.Seq2() {
			if _, plain := entry.Interface().(graph.Tensor); plain {
				return m, fmt.Errorf("the entry %#v is a tensor, not a variable: wrap it in graph.NewVar", key)
			}
		}
	}
	err = graph.Try(func() { m = Model{layers.Vars(model), layers.Ties(model)} })
	return m, err
}

// Types returns the type of each variable, by its first path.
func (m Model) Types() map[string]graph.Type {
	types := map[string]graph.Type{}
	for _, v := range m.Vars {
		types[v.Path] = v.Var.Type()
	}
	return types
}

// TypeOf returns the element type and shape of x.
func TypeOf(x graph.Tensor) graph.Type { return graph.Type{DType: x.DType(), Shape: x.Shape()} }

// A Misfit is a name whose tensor is not as wanted.
type Misfit struct {
	Name          string
	Saved, Wanted *graph.Type // nil if it is missing, and if it is extra
}

func (m Misfit) Error() string {
	switch {
	case m.Saved == nil:
		return fmt.Sprintf("missing tensor %q", m.Name)
	case m.Wanted == nil:
		return fmt.Sprintf("extra tensor %q", m.Name)
	}
	return fmt.Sprintf("tensor %q is %v, not %v", m.Name, m.Saved, m.Wanted)
}

// Compare returns each way in which saved tensors are not those wanted, with folder before each name.
func Compare(saved map[string]graph.Tensor, wanted map[string]graph.Type, folder string) (misfits []Misfit) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		want := wanted[name]
		if x, found := saved[name]; !found {
			misfits = append(misfits, Misfit{folder + name, nil, &want})
		} else if x.DType() != want.DType || !slices.Equal(x.Shape(), want.Shape) {
			misfits = append(misfits, Misfit{folder + name, new(TypeOf(x)), &want})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		if _, found := wanted[name]; !found {
			misfits = append(misfits, Misfit{folder + name, new(TypeOf(saved[name])), nil})
		}
	}
	return misfits
}
