package layers

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tapir/tapir/graph"
)

// A walker collects the variables that a value holds.
type walker struct {
	seen  map[reference]bool
	found []NamedVar
}

// A reference identifies a pointer, a map or a slice.
type reference struct {
	typ     reflect.Type
	address uintptr
	len     int
}

func walk(model any) []NamedVar {
	w := walker{seen: map[reference]bool{}}
	w.visit(reflect.ValueOf(model), "", true)
	return w.found
}

func (w *walker) visit(v reflect.Value, path string, trainable bool) {
	if !v.IsValid() || !mayHoldVars(v.Type()) || !w.isNew(v) {
		return
	}
	if v.Type() == reflect.TypeFor[*graph.Var]() {
		w.found = append(w.found, NamedVar{path, (*graph.Var)(v.UnsafePointer()), trainable})
		return
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		w.visit(v.Elem(), path, trainable)
	case reflect.Slice, reflect.Array:
		if mayHoldVars(v.Type().Elem()) { // spares a walk over a model's data
			for i := range v.Len() {
				w.visit(v.Index(i), join(path, indexName(v, i)), trainable)
			}
		}
	case reflect.Map:
		for _, key := range slices.SortedFunc(v.Seq(), compareKeys) {
			w.visit(v.MapIndex(key), join(path, fmt.Sprint(key)), trainable)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Tag.Get("tapir") != "-" {
				name, buffer := parseField(field)
				w.visit(value, join(path, name+suffixOf(v)), trainable && !buffer)
			}
		}
	}
}

// indexName returns what element i of a list adds to a path. PyTorch tells the weights of a
// recurrent layer apart by a suffix instead, as in "weight_ih_l0".
func indexName(list reflect.Value, i int) string {
	if suffixOf(list.Index(i)) != "" {
		return ""
	}
	return strconv.Itoa(i)
}

func suffixOf(v reflect.Value) string {
	if v.Type() == reflect.TypeFor[RecurrentWeights]() {
		return v.FieldByName("suffix").String()
	}
	return ""
}

// isNew reports whether v has yet to be visited, and is not nil.
func (w *walker) isNew(v reflect.Value) bool {
	if k := v.Kind(); k != reflect.Pointer && k != reflect.Map && k != reflect.Slice {
		return true
	}
	r := reference{typ: v.Type(), address: v.Pointer()}
	if v.Kind() == reflect.Slice {
		r.len = v.Len()
	}
	seen := w.seen[r]
	w.seen[r] = true
	return !seen && !v.IsNil()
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

// parseField returns what a field adds to a path, and whether it holds buffers.
func parseField(f reflect.StructField) (name string, buffer bool) {
	tag := strings.Split(f.Tag.Get("tapir"), ",")
	name = tag[0]
	if name == "" && !f.Anonymous {
		name = snakeCase(f.Name)
	}
	for _, option := range tag[1:] {
		switch option {
		case "buffer":
			buffer = true
		case "inline":
			name = ""
		default:
			graph.Fail("Vars", nil, "the tag of field %s has the unknown option %q", f.Name, option)
		}
	}
	return name, buffer
}

func join(path, name string) string {
	if path == "" || name == "" {
		return path + name
	}
	return path + "." + name
}

// snakeCase turns RunningMean into running_mean, QKVProj into qkv_proj and Conv2D into conv2d.
func snakeCase(name string) string {
	var b strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' &&
			(unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
