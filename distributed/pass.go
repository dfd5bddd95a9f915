package distributed

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

// A pass is one rank's part in the steps of an optimizer, one after another. It implements [graph.Team].
//
// The ranks vote before each plan that has sums, so each knows which sums the others will start. One whose
// plan stops halfway takes part in the rest with zeros. They vote again before anything is committed.
type pass struct {
	world   *World
	joining graph.Option
	cleared map[uint64]clearance // the structures of the steps whose audits have been settled
	step
}

type step struct {
	rate    float64
	audit   *graph.Audit // once the loss is known
	voting  bool         // whether the running plan ends with a vote
	due     []graph.Sum  // those that the running plan has yet to start
	waits   []func() error
	verdict error // the failure that all ranks have been told of
}

func newPass(w *World) *pass {
	p := &pass{world: w, cleared: map[uint64]clearance{}}
	p.joining = graph.InTeam(p)
	return p
}

// run runs a step that succeeds on all ranks or on none.
func (p *pass) run(f func(t *graph.Tape) graph.Tensor, rate float64, options []graph.Option) (result graph.Tensor, err error) {
	w := p.world
	if w.pass != nil {
		return result, failure("Step", errors.New("a distributed step cannot run inside another"))
	}
	p.step = step{rate: rate}
	w.pass, w.traffic, err = p, w.traffic[:0], errPanicked
	defer func() {
		defer func() { w.pass = nil }()
		if err != nil {
			p.finishSums()
			err = failure("Step", w.agree(errand{}, err))
		}
	}()
	return graph.Run(f, append(options, p.joining)...)
}

func (p *pass) Shard() graph.Shard { return p.world.shard }

func (p *pass) Sum(x graph.Tensor) graph.Tensor { return p.world.Sum(x) }

func (p *pass) Begin(sums []graph.Sum, last bool) error {
	if p.voting = last || len(sums) > 0; !p.voting {
		return nil
	}
	var hash uint64
	bytes := 0
	for _, s := range sums {
		for _, word := range s.Attr {
			hash = backends.Mix(hash, uint64(word))
		}
		hash, bytes = backends.Mix(backends.Mix(hash, uint64(s.DType)), uint64(s.Len())), bytes+s.Bytes()
		p.world.traffic = append(p.world.traffic, s.Bytes())
	}
	what := "a step"
	if !last {
		what = "a read inside a step"
	}
	name := fmt.Sprintf("%s (batch of %d, learning rate %v, %d sums of %d bytes in all)",
		what, p.world.shard.Total, p.rate, len(sums), bytes)
	if err := p.agree(errand{name: name, detail: hash}); err != nil {
		return failure("Step", err)
	}
	p.due, p.waits = sums, p.waits[:0]
	return nil
}

func (p *pass) End() error {
	if !p.voting {
		return nil
	}
	return failure("Step", p.world.agree(errand{name: "the end of a step"}, nil))
}

// start starts the next sum of the running plan.
func (p *pass) start(m backends.Message) (wait func() error) {
	p.due = p.due[1:]
	started := p.world.plans.Sum(m)
	wait = sync.OnceValue(func() error { return p.world.check(started()) })
	p.waits = append(p.waits, wait)
	return wait
}

// finishSums does this rank's part in the sums of a plan that has failed.
func (p *pass) finishSums() {
	var err error
	for _, wait := range p.waits {
		err = cmp.Or(err, wait())
	}
	for err == nil && len(p.due) > 0 {
		s := p.due[0]
		err = p.start(backends.Message{DType: s.DType, Len: s.Len(), Host: make([]byte, s.Bytes())})()
	}
}
