package layers

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/tapir/tapir/graph"
)

// A walker collects the variables and the layers that a value holds.
type walker struct {
	seen  map[reference]string // the path that first led to each
	holds map[reference]bool   // whether it has been seen to lead to a variable
	ties  map[string]string
	found []NamedVar
	root  entry

	parts   []Part
	structs []reflect.Value // for each of parts
	within  int             // 1 more than the index of the part that the walk is in
}

// A reference identifies a pointer, a map or a slice.
type reference struct {
	typ     reflect.Type
	address uintptr
	len     int
}

func walk(model any) *walker {
	w := &walker{seen: map[reference]string{}, holds: map[reference]bool{}, ties: map[string]string{}}
	w.visit(reflect.ValueOf(model), "", false, &w.root)
	return w
}

func (w *walker) visit(v reflect.Value, path string, buffer bool, parent *entry) {
	if !v.IsValid() || !mayHoldVars(v.Type()) {
		return
	}
	isVar := v.Type() == reflect.TypeFor[*graph.Var]()
	if r, ok := referenceTo(v); ok {
		if v.IsNil() {
			return
		}
		if isVar {
			w.hold(namedVar(v, path, buffer))
		}
		if first, seen := w.seen[r]; seen {
			if isVar || v.Kind() == reflect.Pointer && isLayer(v.Type().Elem()) {
				parent.add(entry{path: path, sameAs: cmp.Or(first, "the model")})
			}
			if w.holds[r] {
				w.ties[path] = first
			}
			return
		}
		w.seen[r] = path
		before := len(w.found) + len(w.ties)
		defer func() { w.holds[r] = len(w.found)+len(w.ties) > before }()
	}
	if isVar {
		named := namedVar(v, path, buffer)
		w.found = append(w.found, named)
		parent.add(entry{path: path, variable: &named})
		return
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		w.visit(v.Elem(), path, buffer, parent)
	case reflect.Slice, reflect.Array:
		if mayHoldVars(v.Type().Elem()) { // spares a walk over a model's data
			for i := range v.Len() {
				w.visit(v.Index(i), join(path, indexName(v, i)), buffer, parent)
			}
		}
	case reflect.Map:
		for _, key := range slices.SortedFunc(v.Seq(), compareKeys) {
			w.visit(v.MapIndex(key), join(path, fmt.Sprint(key)), buffer, parent)
		}
	case reflect.Struct:
		defer w.enter(v, path)()
		if isLayer(v.Type()) {
			parent = parent.add(entry{path: path, value: v})
		}
		for field, value := range v.Fields() {
			if field.Tag.Get("tapir") != "-" {
				name, holdsBuffers := parseField(field)
				w.visit(value, join(path, name+suffixOf(v)), buffer || holdsBuffers, parent)
			}
		}
	}
}

func namedVar(pointer reflect.Value, path string, buffer bool) NamedVar {
	v := (*graph.Var)(pointer.UnsafePointer())
	return NamedVar{Path: path, Var: v, Trainable: !buffer && !v.Frozen(), Buffer: buffer}
}

func isLayer(t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[Layer]()) }

// referenceTo returns the identity of v, if it has one. Pointers to empty structs may all be equal.
func referenceTo(v reflect.Value) (reference, bool) {
	switch v.Kind() {
	case reflect.Slice:
		return reference{v.Type(), v.Pointer(), v.Len()}, true
	case reflect.Pointer, reflect.Map:
		return reference{v.Type(), v.Pointer(), 0}, v.Kind() == reflect.Map || v.Type().Elem().Size() > 0
	}
	return reference{}, false
}

func mayHoldVars(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Array, reflect.Map:
		return true
	case reflect.Struct: // a tape knows the variables that its pass has read, but does not own them
		return t != reflect.TypeFor[graph.Tensor]() && t != reflect.TypeFor[graph.Tape]()
	}
	return false
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}
