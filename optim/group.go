package optim

import (
	"sync"

	"github.com/tapir/tapir/graph"
)

// A group is what some parameters have in common: a rule, a learning rate and a schedule.
type group struct {
	rule
	now       pace // of the step being recorded
	scheduled bool // whether that came from a schedule

	mu        sync.Mutex // apart from the optimizer's, so that a step's function may ask for the rate
	base      float64    // the learning rate before the schedules
	schedules []Schedule
	plateaus  []plateau // for each of schedules
	position  int       // the number of updates since the schedules were set
}

// A pace is the settings that change from step to step.
type pace struct{ rate, momentum float64 }

// NewGroups joins new optimizers, of any kinds and with no parameter in common, into one. Each
// keeps its settings, and its own methods still reach its learning rate and schedule; only the
// whole can take steps or be saved. The options are [ClipNorm], [ClipValue] and [InPlace].
func NewGroups(groups []*Optimizer, options ...Option) *Optimizer {
	var s settings
	s.configure("NewGroups", options, "InPlace")
	s.require(len(groups) > 0, "there are no groups")
	o, owner := newEmpty(&s, nil), map[*graph.Var]int{}
	for i, member := range groups {
		if s.require(member != nil, "group %d is nil", i); member == nil {
			continue
		}
		member.mu.Lock()
		s.require(member.invalid == nil, "group %d: %w", i, member.invalid)
		s.require(member.clipping == clipping{} && !member.inPlace, "group %d has an option that only NewGroups can take", i)
		for _, p := range member.params {
			first, taken := owner[p.variable]
			s.require(!taken, "groups %d and %d have a parameter in common", first, i)
			owner[p.variable] = i
		}
		o.groups, o.params = append(o.groups, member.groups...), append(o.params, member.params...)
		o.accumulated = o.accumulated || member.accumulated
		member.params, member.invalid = nil, errJoined
		member.mu.Unlock()
	}
	o.invalid = s.invalid
	return o
}

var errJoined = refusal("Optimizer", "it is a group of another: use the one that NewGroups returned")

// LearningRate returns the rate that the next step will use, with the schedule's factor.
// Where there are groups, it is that of the first.
func (o *Optimizer) LearningRate() float64 {
	if len(o.groups) == 0 {
		return 0
	}
	g := o.groups[0]
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.pace().rate
}

// SetLearningRate sets the rate of every group, which a schedule then multiplies. That needs no new plan.
func (o *Optimizer) SetLearningRate(rate float64) { o.eachGroup(func(g *group) { g.base = rate }) }

func (o *Optimizer) eachGroup(f func(g *group)) {
	for _, g := range o.groups {
		g.mu.Lock()
		f(g)
		g.mu.Unlock()
	}
}

// pace returns the settings for the next step. The caller holds g.mu.
func (g *group) pace() pace {
	now := pace{g.base, g.momentum}
	for i, s := range g.schedules {
		if s.factor != nil {
			now.rate *= s.factor(g.position)
		}
		if s.momentum != nil && g.momentum != 0 {
			now.momentum = s.momentum(g.position)
		}
		now.rate *= g.plateaus[i].factor
	}
	return now
}

// begin sets g.now for a step, or fails it.
func (g *group) begin() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.schedules {
		if s.invalid != nil {
			panic(s.invalid)
		}
	}
	g.now, g.scheduled = g.pace(), len(g.schedules) > 0
	requireRate(g.now.rate)
}

func requireRate(rate float64) {
	if !nonNegative(rate) {
		graph.Fail("Step", nil, "the learning rate %v is negative or not finite", rate)
	}
}

// advance moves the schedules on, after a successful step.
func (g *group) advance() {
	if g.scheduled {
		g.mu.Lock()
		g.position++
		g.mu.Unlock()
	}
}
