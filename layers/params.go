package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/thawed"
)

// A NamedVar is one of a model's variables.
type NamedVar struct {
	Path      string // such as "blocks.0.bias"
	Var       *graph.Var
	Trainable bool // whether it is neither frozen nor a buffer
	Buffer    bool // whether it is state that is never trained, such as a running mean
}

// Params returns the trainable variables of a model, each once, in the order of [Vars].
func Params(model any) []*graph.Var {
	var params []*graph.Var
	for _, v := range walk(model).found {
		if v.Trainable {
			params = append(params, v.Var)
		}
	}
	return params
}

// Freeze makes [Params] leave out the variables of a model, of a layer or of a single [*graph.Var].
// They are still among its [Vars], so they are still saved. An optimizer that has them already
// leaves them alone until [Unfreeze].
//
// A frozen batch norm uses its running statistics in training too, and leaves them as they are.
// Freeze(Params(model)) freezes the weights alone, so that the statistics go on moving.
func Freeze(model any) {
	for _, v := range variablesOf("Freeze", model) {
		v.Var.SetFrozen(true)
	}
}

// Unfreeze undoes [Freeze]. An optimizer that was made from [Params] meanwhile lacks these parameters,
// so a step that uses them fails until some optimizer has them.
func Unfreeze(model any) {
	if list, ok := model.([]*graph.Var); ok && len(list) == 0 {
		graph.Fail("Unfreeze", nil, "the list is empty: Params leaves out what is frozen, so give the layer itself")
	}
	for _, v := range variablesOf("Unfreeze", model) {
		if v.Var.Frozen() && !v.Buffer {
			thawed.Note(v.Var)
		}
		v.Var.SetFrozen(false)
	}
}

func variablesOf(op string, model any) []NamedVar {
	if isNil(model) {
		graph.Fail(op, nil, "the model or variable is nil, as a map gives for a name that it lacks")
	}
	return walk(model).found
}

// Vars returns all the variables of a model, each once, under the first path that leads to it.
// It fails if two variables have the same path.
//
// It follows pointers, interfaces, struct fields (unexported ones too), slices, arrays, and maps
// in the order of their keys. A path joins indices, keys and field names in snake case with dots.
// An embedded field adds no name. A struct tag changes how a field is treated:
//
//	`tapir:"name"`    has this name
//	`tapir:",inline"` adds no name
//	`tapir:",buffer"` holds state that is not trained; a name may come before the comma
//	`tapir:"-"`       is left out
func Vars(model any) []NamedVar {
	vars := walk(model).found
	taken := make(map[string]bool, len(vars))
	for _, v := range vars {
		if taken[v.Path] {
			graph.Fail("Vars", nil, "two variables have the path %q: rename one with a struct tag", v.Path)
		}
		taken[v.Path] = true
	}
	return vars
}

// Ties maps each later path to a shared variable, or to a shared part that has variables, to the
// first path, which is the one that [Vars] gives.
func Ties(model any) map[string]string { return walk(model).ties }
