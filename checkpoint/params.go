package checkpoint

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/named"
)

// These folders cannot be those of Go types.
const (
	otherParamsFolder = "other-params/"
	paramNamesFolder  = "param-names/"
)

// A trainer is a part that updates variables, as an optimizer does.
type trainer interface{ Parameters() []*graph.Var }

// trained returns a part with the variables that the parts train, and that are in none of the models.
// It also returns, for each trainer, the names of its parameters in the file, as lines of text.
func trained(parts []part) (others part, lists tensors, err error) {
	names := map[*graph.Var]string{}
	for _, p := range parts {
		for _, v := range p.model.Vars {
			names[v.Var] = p.folder + v.Path
		}
	}
	vars, lists := map[string]*graph.Var{}, tensors{}
	err = graph.Try(func() {
		for _, p := range parts {
			t, ok := p.stateful.(trainer)
			if !ok {
				continue
			}
			var list []byte
			for _, v := range t.Parameters() {
				if _, found := names[v]; !found {
					number := strconv.Itoa(len(vars))
					names[v], vars[number] = otherParamsFolder+number, v
				}
				list = append(list, names[v]+"\n"...)
			}
			lists[strings.TrimSuffix(p.folder, "/")] = graph.New(list)
		}
	})
	if err != nil {
		return part{}, nil, err
	}
	model, err := named.ModelOf(vars)
	return part{folder: otherParamsFolder, model: model}, lists, err
}

// otherLists returns an error for each trainer that was saved with other parameters, whose state would fit by chance.
func otherLists(saved, lists tensors) (faults []error) {
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		if list, found := saved[name]; found && !bytes.Equal(list.Bytes(), lists[name].Bytes()) {
			faults = append(faults, fmt.Errorf("%s was saved with the parameters %.200q, not %.200q", name, list.Bytes(), lists[name].Bytes()))
		}
	}
	return faults
}
