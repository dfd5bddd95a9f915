package layers

import (
	"reflect"
	"slices"
	"strings"

	"github.com/tapir/tapir/graph"
)

// A site is a linear map in a model, with the field for its adapter.
type site struct {
	path       string
	weight     *graph.Var
	transposed bool
	adapter    *Adapter
	field      **Adapter
	tied       bool // whether another part of the model holds the weight too
}

func sitesOf(op string, model any) (sites []site) {
	w, holders := walk(model), map[*graph.Var]int{}
	for _, p := range w.parts {
		for _, v := range p.Vars {
			holders[v.Var]++
		}
	}
	for i, p := range w.parts {
		s, v := site{path: p.Path}, w.structs[i]
		switch p.Type {
		case reflect.TypeFor[Linear]():
			l := addressOf[Linear](op, v)
			s.weight, s.field = l.Weight, &l.Adapter
		case reflect.TypeFor[MultiHeadAttention]():
			a := addressOf[MultiHeadAttention](op, v)
			s.weight, s.field, s.path = a.InProjWeight, &a.InProjAdapter, join(p.Path, "in_proj")
		case reflect.TypeFor[LinearMap]():
			m := addressOf[LinearMap](op, v)
			s.weight, s.field, s.transposed = m.Weight(), &m.Adapter, m.Transposed
		default:
			continue
		}
		s.adapter, s.tied = *s.field, holders[s.weight] > 1
		sites = append(sites, s)
	}
	return sites
}

// addressOf returns a pointer to v, which may lie in an unexported field.
func addressOf[T any](op string, v reflect.Value) *T {
	if !v.CanAddr() {
		graph.Fail(op, nil, "a %v is held by value, so it cannot be changed: pass a pointer to what holds it", v.Type())
	}
	return (*T)(v.Addr().UnsafePointer())
}

// choose returns the sites that are to get an adapter.
func choose(all []site, names []string) (chosen []site) {
	var paths []string
	for _, s := range all {
		paths = append(paths, s.path)
		if len(names) == 0 && s.adapter == nil && !s.tied || slices.ContainsFunc(names, s.isNamed) {
			if s.requireUntied("Adapt"); s.adapter != nil {
				graph.Fail("Adapt", nil, "%q has an adapter already", s.path)
			}
			chosen = append(chosen, s)
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(chosen, func(s site) bool { return s.isNamed(name) }) {
			graph.Fail("Adapt", nil, "no linear map is named %q: the model has %q", name, paths)
		}
	}
	if len(chosen) == 0 {
		graph.Fail("Adapt", nil, "the model has no linear map that can take an adapter")
	}
	return chosen
}

func (s site) isNamed(name string) bool { return strings.HasSuffix("."+s.path, "."+name) }

func (s site) requireUntied(op string) {
	if s.tied {
		graph.Fail(op, nil, "the weight of %q is tied, so merging an adapter into it would change another layer", s.path)
	}
}
