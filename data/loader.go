package data

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/align"
)

// A Loader deals out a data set in batches. Each of its random choices is a function of its seed, the
// epoch and the example, so its batches are the same with any prefetching, and after a checkpoint is loaded.
type Loader struct {
	set        Dataset
	batchSize  int
	unshuffled bool
	dropLast   bool
	ahead      int
	transforms []Transform
	padX, padY padding
	sharding   *sharding // or nil

	mu       sync.Mutex
	position position
}

var _ graph.Stateful = (*Loader)(nil)

type position struct {
	seed, epoch uint64
	dealt       int // examples of this epoch
}

// An Option changes how a [Loader] makes batches.
type Option func(*Loader)

// Unshuffled makes every epoch keep the order of the data set.
func Unshuffled() Option { return func(l *Loader) { l.unshuffled = true } }

// DropLast makes [Loader.Batches] leave out an epoch's last batch if it is smaller than the others.
func DropLast() Option { return func(l *Loader) { l.dropLast = true } }

// Prefetch loads the next n batches, each on a goroutine, while the current one is in use.
func Prefetch(n int) Option { return func(l *Loader) { l.ahead = n } }

// Transforms applies these, in order, to each example as it is loaded.
func Transforms(transforms ...Transform) Option {
	return func(l *Loader) { l.transforms = append(l.transforms, transforms...) }
}

// NewLoader returns a loader at the start of epoch 0. It takes its seed from the stream that [graph.Seed] sets.
func NewLoader(set Dataset, batchSize int, options ...Option) *Loader {
	l := &Loader{set: set, batchSize: batchSize}
	for _, option := range options {
		option(l)
	}
	switch {
	case set == nil || set.Len() == 0:
		graph.Fail("NewLoader", nil, "the data set is empty")
	case batchSize < 1:
		graph.Fail("NewLoader", nil, "the batch size %d is not positive", batchSize)
	case l.ahead < 0:
		graph.Fail("NewLoader", nil, "the number of batches to prefetch, %d, is negative", l.ahead)
	case l.dropLast && batchSize > set.Len():
		graph.Fail("NewLoader", nil, "DropLast leaves nothing of %d examples in batches of %d", set.Len(), batchSize)
	}
	l.batchSize, l.position.seed = min(batchSize, set.Len()), graph.NextSeed()
	return l
}

// Len returns the number of batches in an epoch.
func (l *Loader) Len() int { return l.count(l.end()) }

// Epoch returns how many epochs have been dealt out in full.
func (l *Loader) Epoch() int { return int(l.now().epoch) }

// Step returns how many batches have been dealt out, over all epochs.
func (l *Loader) Step() int {
	at := l.now()
	return int(at.epoch)*l.Len() + l.count(at.dealt)
}

// Batches yields the rest of the current epoch, in which each example comes once, in an order of that
// epoch's own. The last batch may be smaller. A batch counts as dealt out when the loop's body receives it,
// and a later loop goes on from there; two loops cannot run at once.
//
// If an example cannot be loaded or ctx is done, it yields the error and ends, without moving on.
func (l *Loader) Batches(ctx context.Context) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		at := l.now()
		order, err := l.numbers()
		if err != nil {
			yield(Batch{}, err)
			return
		}
		if !l.unshuffled {
			randomFor(at.seed, at.epoch).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		}
		for batch, err := range l.batches(ctx, order[at.dealt:l.end()], choicesOf(at.seed, at.epoch)) {
			if err == nil {
				at, err = l.advance(at, min(l.batchSize, l.end()-at.dealt))
			}
			if err != nil {
				yield(Batch{}, err)
				return
			}
			if l.sharding != nil {
				l.sharding.dealt(batch.shard)
			}
			if !yield(batch, nil) {
				return
			}
		}
	}
}

// InOrder yields all the examples in their own order, for evaluation. A transform that makes a random choice is an error.
// It neither reads nor moves the loader's position. Errors end it as they end [Loader.Batches].
func (l *Loader) InOrder(ctx context.Context) iter.Seq2[Batch, error] {
	order, err := l.numbers()
	if err != nil {
		return func(yield func(Batch, error) bool) { yield(Batch{}, err) }
	}
	return l.batches(ctx, order, noChoices)
}

func (l *Loader) batches(ctx context.Context, order []int, choose choices) iter.Seq2[Batch, error] {
	return prefetched(ctx, l.count(len(order)), l.ahead, func(ctx context.Context, i int) (Batch, error) {
		rest := order[i*l.batchSize:]
		return l.loadShard(ctx, rest[:min(l.batchSize, len(rest))], choose)
	})
}

func (l *Loader) numbers() ([]int, error) {
	numbers, err := align.Make[int](l.set.Len())
	if err != nil {
		return nil, fmt.Errorf("%d examples are too many to list: %w", l.set.Len(), err)
	}
	for i := range numbers {
		numbers[i] = i
	}
	return numbers, nil
}

// count returns the number of batches that these many examples make.
func (l *Loader) count(examples int) int { return (examples + l.batchSize - 1) / l.batchSize }

// end returns the number of examples in an epoch.
func (l *Loader) end() int {
	if l.dropLast {
		return l.set.Len() - l.set.Len()%l.batchSize
	}
	return l.set.Len()
}

func (l *Loader) now() position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.position
}

// advance moves the loader on by n examples, if it is still at from.
func (l *Loader) advance(from position, n int) (position, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.position != from {
		return from, errors.New("the loader was moved during a loop over its batches, by another loop or a checkpoint")
	}
	if l.position.dealt += n; l.position.dealt == l.end() {
		l.position.epoch, l.position.dealt = from.epoch+1, 0
	}
	return l.position, nil
}

// State returns the loader's position, for a checkpoint. Batches that were only prefetched do not count.
func (l *Loader) State() map[string]graph.Tensor {
	at := l.now()
	return map[string]graph.Tensor{
		"seed":       graph.Scalar(int64(at.seed)),
		"epoch":      graph.Scalar(int64(at.epoch)),
		"dealt":      graph.Scalar(at.dealt),
		"examples":   graph.Scalar(l.set.Len()),
		"batch_size": graph.Scalar(l.batchSize),
	}
}

// PrepareState checks a result of [Loader.State], which must come from a loader with as many examples and
// the same batch size. It changes nothing; commit moves the loader there.
func (l *Loader) PrepareState(state map[string]graph.Tensor) (commit func(), err error) {
	if got, want := slices.Sorted(maps.Keys(state)), slices.Sorted(maps.Keys(l.State())); !slices.Equal(got, want) {
		return nil, fmt.Errorf("a loader's state has %v, not %v", want, got)
	}
	saved := map[string]int64{}
	for name, x := range state {
		if !x.Defined() || x.DType() != graph.Int64 || x.Rank() != 0 {
			return nil, fmt.Errorf("the loader's %s is not an int64 scalar", name)
		}
		saved[name] = graph.Values[int64](x)[0]
	}
	if saved["examples"] != int64(l.set.Len()) || saved["batch_size"] != int64(l.batchSize) {
		return nil, fmt.Errorf("the saved loader had %d examples in batches of %d, and this one has %d in batches of %d",
			saved["examples"], saved["batch_size"], l.set.Len(), l.batchSize)
	}
	epoch, dealt := saved["epoch"], saved["dealt"]
	if epoch < 0 || dealt < 0 || dealt >= int64(l.end()) || dealt%int64(l.batchSize) != 0 {
		return nil, fmt.Errorf("no batch of the loader starts at example %d of epoch %d", dealt, epoch)
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.position = position{uint64(saved["seed"]), uint64(epoch), int(dealt)}
	}, nil
}
