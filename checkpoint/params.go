package checkpoint

import (
	"strconv"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/named"
)

// otherParamsFolder cannot be that of a Go type.
const otherParamsFolder = "other-params/"

// A trainer is a part that updates variables, as an optimizer does.
type trainer interface{ Parameters() []*graph.Var }

// otherParams returns a part with the variables that the parts train, and that are in none of the models.
func otherParams(parts []part) (part, error) {
	covered := map[*graph.Var]bool{}
	for _, p := range parts {
		for _, v := range p.model.Vars {
			covered[v.Var] = true
		}
	}
	others := map[string]*graph.Var{}
	err := graph.Try(func() {
		for _, p := range parts {
			if t, ok := p.stateful.(trainer); ok {
				for _, v := range t.Parameters() {
					if !covered[v] {
						covered[v], others[strconv.Itoa(len(others))] = true, v
					}
				}
			}
		}
	})
	if err != nil {
		return part{}, err
	}
	model, err := named.ModelOf(others)
	return part{folder: otherParamsFolder, model: model}, err
}
