package checkpoint

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/named"
	"github.com/tapir/tapir/layers"
)

type tensors = map[string]graph.Tensor

// A part is an argument of Save or Load.
type part struct {
	folder   string // what its tensors' names start with: "" or, for example, "optimizer/"
	stateful graph.Stateful
	model    named.Model // if it is one
}

const (
	modelKind  = "model"
	randomKind = "random"
)

func randomPart() part { return part{folder: randomKind + "/", stateful: graph.DefaultStream()} }

func (p part) isStateful() bool { return p.stateful != nil }

func partsOf(args []any) ([]part, error) {
	if len(args) == 0 {
		return nil, errors.New("no model or other part was given")
	}
	parts := make([]part, len(args))
	taken := map[string]bool{randomKind: true}
	for i, arg := range args {
		kind, err := parts[i].set(args, i)
		if err != nil {
			return nil, fmt.Errorf("part %d (%T): %w", i+1, arg, err)
		}
		name := kind
		for n := 2; taken[name]; n++ {
			name = kind + strconv.Itoa(n)
		}
		if taken[name] = true; name != modelKind {
			parts[i].folder = name + "/"
		}
	}
	return parts, nil
}

// set makes p stand for argument i, and returns its kind.
func (p *part) set(args []any, i int) (kind string, err error) {
	arg, earlier := args[i], args[:i]
	value := reflect.Indirect(reflect.ValueOf(arg))
	if !value.IsValid() {
		return "", errors.New("it is nil")
	}
	if reflect.TypeOf(arg).Kind() == reflect.Pointer && slices.Contains(earlier, arg) {
		return "", errors.New("it is given twice")
	}
	if p.stateful, _ = arg.(graph.Stateful); p.isStateful() {
		name, _, _ := strings.Cut(value.Type().Name(), "[") // without type arguments
		return strings.ToLower(name), nil
	}
	if hasState(value.Type()) {
		return "", errors.New("give a pointer to it")
	}
	if p.model, err = named.ModelOf(arg); err != nil {
		return "", err
	}
	if err := requireGiven(arg, args); err != nil {
		return "", err
	}
	if len(p.model.Vars) == 0 {
		return "", errors.New("it has no variables, and is not a graph.Stateful")
	}
	for _, v := range p.model.Vars {
		if strings.Contains(v.Path, "/") {
			return "", fmt.Errorf("the path %q has a slash, which is kept for the folders of parts", v.Path)
		}
	}
	return modelKind, nil
}

func hasState(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[graph.Stateful]())
}

// requireGiven returns an error if a model holds an optimizer, a loader or the like that no argument stands for.
func requireGiven(model any, args []any) error {
	given := map[reflect.Type]int{}
	for _, arg := range args {
		given[reflect.TypeOf(arg)]++
	}
	structs := layers.Parts(model)
	covered := make([]bool, len(structs))
	for i, s := range structs {
		if covered[i] = s.Parent >= 0 && covered[s.Parent]; covered[i] || !hasState(s.Type) {
			continue
		}
		pointer := reflect.PointerTo(s.Type)
		if covered[i] = true; given[pointer] == 0 {
			return fmt.Errorf("it holds a %v at %q, whose state would be lost: give that as a part too, or tag its field `tapir:\"-\"`", pointer, s.Path)
		}
		given[pointer]--
	}
	return nil
}

// take moves the tensors of p's folder out of a file's.
func (p part) take(file tensors) tensors {
	state := tensors{}
	for name, x := range file {
		if folder := name[:strings.Index(name, "/")+1]; folder == p.folder {
			state[name[len(folder):]] = x
			delete(file, name)
		}
	}
	return state
}

// fit gives a saved state the form that p takes, and returns each way in which its names, types
// and shapes are then not p's.
func (p part) fit(saved tensors) []error {
	faults, types := p.model.MergeTies(saved, p.folder), p.model.Types()
	if p.isStateful() {
		for name, x := range p.stateful.State() {
			types[name] = named.TypeOf(x)
			if stored, found := saved[name]; found {
				saved[name] = unpackZeros(stored, x)
			}
		}
	}
	p.migrate(saved, types)
	for _, m := range named.Compare(saved, types, p.folder) {
		faults = append(faults, m)
	}
	return faults
}
