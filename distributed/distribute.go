package distributed

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/tapir/tapir/checkpoint"
	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/optim"
)

// An Option, among the parts given to [World.Distribute], changes how its optimizers take steps.
type Option func(*settings)

type settings struct {
	sharded     bool
	bucketBytes int
}

// ShardOptimizer gives each parameter to one rank, which alone updates it and keeps its state, such as
// Adam's two averages. A step then sends the new parameters as well as the gradients.
func ShardOptimizer() Option { return func(s *settings) { s.sharded = true } }

// BucketBytes sets how much of the gradients must be ready before their sum starts: by default, 1 MiB.
func BucketBytes(n int) Option { return func(s *settings) { s.bucketBytes = n } }

// Distribute makes training data-parallel. Its arguments are any [Option], and parts as for [checkpoint.Save].
//
// Every part, every optimizer's parameters and the default random stream get the state that they have on rank 0.
// A [*data.Loader] then yields this rank's share of each batch. An [*optim.Optimizer] takes its steps with the other
// ranks, on the latest batch from such a loader, from [World.Split] or from [World.Hold].
func (w *World) Distribute(parts ...any) error {
	s := settings{bucketBytes: 1 << 20}
	var invalid error
	parts = slices.DeleteFunc(slices.Clone(parts), func(part any) bool {
		option, is := part.(Option)
		if is {
			option(&s)
		} else if _, is := part.(*optim.LBFGS); is {
			invalid = errors.New("L-BFGS cannot be distributed")
		}
		return is
	})
	if err := w.agree(errand{name: fmt.Sprintf("Distribute%+v", s)}, invalid); err != nil {
		return failure("Distribute", err)
	}
	if err := w.copyFromFirst(parts); err != nil {
		return failure("Distribute", err)
	}
	for _, part := range parts {
		switch part := part.(type) {
		case *data.Loader:
			part.Shard(w.Rank(), w.Size(), func(shard graph.Shard) { w.shard = shard })
		case *optim.Optimizer:
			if w.Size() > 1 || w.device != nil {
				w.teams[part] = newTeam(w, part, s)
				part.Join(w.teams[part])
			}
		}
	}
	return nil
}

// copyFromFirst gives the parts of all ranks the state of those of rank 0.
func (w *World) copyFromFirst(parts []any) error {
	whole, err := w.collect(parts)
	if err != nil || w.Size() == 1 {
		return err
	}
	return w.restore(parts, func() ([]byte, error) {
		var file bytes.Buffer
		err := checkpoint.Encode(&file, whole...)
		return file.Bytes(), err
	})
}
