package distributed

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tapir/tapir/checkpoint"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/optim"
)

// Save is [checkpoint.Save] for a world. Rank 0 writes the file, which is what one device would
// have written, so it can be loaded with any number of ranks or with none.
func (w *World) Save(path string, parts ...any) error {
	if err := w.agree(errand{name: "Save"}, nil); err != nil {
		return failure("Save", err)
	}
	whole, err := w.collect(parts)
	if err != nil {
		return failure("Save", err)
	}
	return w.OnFirst(func() error { return checkpoint.Save(path, whole...) })
}

// Load is [checkpoint.Load] for a world. Only rank 0 reads the file.
func (w *World) Load(path string, parts ...any) error {
	err := w.agree(errand{name: "Load"}, nil)
	if err == nil {
		err = w.restore(parts, func() ([]byte, error) { return os.ReadFile(path) })
	}
	if err != nil {
		return fmt.Errorf("loading checkpoint %s: %w", path, err)
	}
	return nil
}

// restore loads the parts of every rank from a checkpoint that rank 0 reads.
func (w *World) restore(parts []any, read func() ([]byte, error)) (err error) {
	var file []byte
	if err := w.OnFirst(func() (err error) {
		file, err = read()
		return err
	}); err != nil {
		return err
	}
	if file, err = w.broadcast(0, file); err != nil {
		return err
	}
	commit, err := checkpoint.Prepare(file, parts...)
	if err = w.agree(errand{name: "the end of loading"}, err); err == nil {
		commit()
	}
	return err
}

// An optimizer is the whole state of a sharded one. Its name is that of its folder in a checkpoint.
type optimizer struct {
	graph.Stateful
	state  map[string]graph.Tensor
	params []*graph.Var
}

func (o *optimizer) Parameters() []*graph.Var { return o.params }

func (o *optimizer) State() map[string]graph.Tensor { return o.state }

// collect returns the parts with, on rank 0, the whole of each sharded optimizer in its place.
func (w *World) collect(parts []any) (whole []any, err error) {
	whole = slices.Clone(parts)
	for i, part := range parts {
		if o, ok := part.(*optim.Optimizer); ok && w.teams[o] != nil && w.teams[o].Sharded() {
			if whole[i], err = w.teams[o].collect(); err != nil {
				return nil, err
			}
		}
	}
	return whole, nil
}

func (t *team) collect() (*optimizer, error) {
	w, state := t.world, t.optimizer.State()
	if err := w.agree(errand{name: fmt.Sprintf("collecting an optimizer's %d tensors", len(state))}, nil); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(state)) {
		var param int
		if _, err := fmt.Sscanf(name, "params.%d.", &param); err != nil || t.owners[param] == 0 {
			continue
		}
		var data []byte
		if t.Owns(param) {
			data = state[name].Bytes()
		}
		data, err := w.broadcast(t.owners[param], data)
		if err != nil {
			return nil, err
		}
		if x := state[name]; w.Rank() == 0 {
			state[name] = graph.FromBytes(graph.Type{DType: x.DType(), Shape: x.Shape()}, data)
		}
	}
	return &optimizer{t.optimizer, state, t.params}, nil
}
