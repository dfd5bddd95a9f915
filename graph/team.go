package graph

import "github.com/tapir/tapir/backends"

// A Team is a pass's link to the passes, one on each other rank, that run the same step on the rest of
// a batch. Package distributed implements it.
type Team interface {
	// Shard returns this pass's part of the batch, or the zero Shard if there is no batch yet.
	Shard() Shard
	// Sum records the differentiable sum of x, a pending tensor, over all ranks.
	Sum(x Tensor) Tensor
	// Begin is called before each plan of the pass runs, with the sums that the plan will start, in
	// order, and whether it is the plan that commits. An error fails the pass.
	Begin(sums []Sum, last bool) error
	// End is called after each plan that has succeeded, before any commit. An error fails the pass.
	End() error
}

// A Shard is Count examples, from number First on, of a batch of Total.
type Shard struct{ First, Count, Total int }

// Share returns the fraction of the batch that the shard is.
func (s Shard) Share() float64 { return float64(s.Count) / float64(s.Total) }

// ShardOf returns one rank's part of a batch. The parts follow one another, and the first few have one
// example more than the rest.
func ShardOf(total, rank, ranks int) Shard {
	start := func(rank int) int { return total/ranks*rank + min(rank, total%ranks) }
	return Shard{start(rank), start(rank+1) - start(rank), total}
}

// A Sum is one use of an op that has [OpDef.Sum]. The caller must not change it.
type Sum struct {
	Attr []int
	Type
}

// InTeam makes the pass one of a team's. The option learns from each pass, which makes the next of its kind
// cheaper. So keep it, and give it to one pass at a time.
func InTeam(team Team) Option {
	m := &membership{Team: team, sites: map[uint64]*site{}}
	return func(t *Tape) {
		m.reset()
		t.recording.team = m
	}
}

// Team returns the team of a running pass, or nil.
func (t *Tape) Team() Team {
	if t == nil || t.recording == nil || t.recording.team == nil {
		return nil
	}
	return t.recording.team.Team
}

// Splits reports whether x is taken to be this pass's part of something that its team has the rest of.
// That is so unless x comes from nothing but variables, numbers and sums over the team, or
// stands for one example in a Vmap.
func (t *Tape) Splits(x Tensor) bool {
	p, _, known := t.portionOf(x)
	return known && p.holding != everything
}

// Pools tells the pass's team that x is about to be added up over the ranks because [Tape.Splits] has
// taken it for a part of the batch. The step fails if it turns out to be the same on all.
func (t *Tape) Pools(x Tensor) {
	if _, index, known := t.portionOf(x); known {
		t.recording.team.require(demand{kind: pooling, op: calledOp, value: index})
	}
}

// Differentiates tells the pass's team, if any, that the user's code is about to differentiate y. It
// reports whether y is the same on all ranks because it covers the examples of all.
func (t *Tape) Differentiates(y Tensor) (pooled bool) {
	p, index, known := t.portionOf(y)
	if known {
		t.recording.team.require(demand{kind: derivative, op: "Grad", value: index})
	}
	return known && p.holding == everything && p.history&summed != 0
}

// portionOf returns what x holds of the whole batch, and its index on the tape, if the pass is following that.
func (t *Tape) portionOf(x Tensor) (p portion, index int, known bool) {
	if t.Team() == nil || t.recording.drafting != "" || t.recording.team.audited {
		return p, 0, false
	}
	r := t.enter("Splits")
	defer r.mu.Unlock()
	index = t.indexOf("Splits", x)
	r.team.follow(r)
	return r.team.notes[index].portion, index, true
}

// Alike returns f(). In a distributed step, the random draws of f are the same on all ranks, whatever
// their shape, as noise for weights must be. Otherwise a draw has the examples along its first axis.
func (t *Tape) Alike(f func() Tensor) Tensor { return t.inMode(alike, f) }

// PerRank returns f(). In a distributed step, f may do what would be refused because it does not give the result
// of one device: it may mix this rank's examples, assign to variables from them, and make draws of any shape,
// which differ between ranks.
func (t *Tape) PerRank(f func() Tensor) Tensor { return t.inMode(perRank, f) }

func (t *Tape) inMode(inner mode, f func() Tensor) Tensor {
	if t.Team() == nil {
		return f()
	}
	r := t.recording
	m, outer := r.team, r.team.mode
	m.follow(r)
	m.mode = inner
	defer func() {
		m.follow(r)
		m.mode = outer
	}()
	return f()
}

// RandomKeyFor is like [Tape.RandomKey], for a draw of this shape that goes with x, which may be the zero Tensor.
// In a team, all ranks draw alike for a scalar, for an x that they share, and in an optimizer's rule.
// Any other draw has the examples along
// its first axis, and the key's sequence starts where this rank's would in a draw for the whole batch. Inside a
// Vmap, the shape is that of one example.
func (t *Tape) RandomKeyFor(x Tensor, shape []int) Tensor {
	key := t.RandomKey()
	if t.Team() == nil || t.recording.team.mode == alike || t.recording.team.audited {
		return key
	}
	r, m := t.recording, t.recording.team
	shard, each, held := m.Shard(), uint64(Type{Shape: shape}.Len()), rowKey
	switch {
	case m.mode == perRank:
		each, held = 1<<40, something
	case r.drafting != "":
		held = something
	case len(shape) == 0 || t.drawsAlikeFor(x, shape[0]):
		return key
	case shard.Count > 0:
		if shape[0]%shard.Count != 0 {
			Fail(calledOp, nil, "%w", errDraw)
		}
		each /= uint64(shard.Count)
		m.require(demand{kind: drawByExample, op: calledOp, size: int(each)})
	}
	m.noteValues(r)
	m.notes[key.word].holding = held
	v := &r.values[key.word]
	v.word = backends.Skip(v.word, uint64(shard.First)*each)
	return key
}

// drawsAlikeFor reports whether all ranks are to have one draw, with this many rows, for x.
func (t *Tape) drawsAlikeFor(x Tensor, rows int) bool {
	if !x.Defined() {
		return false
	}
	p, index, known := t.portionOf(x)
	m := t.recording.team
	if !known || p.holding != everything || p.history&stretched != 0 && rows%max(m.Shard().Count, 1) == 0 {
		return false
	}
	m.require(demand{kind: commonDraw, op: calledOp, value: index})
	return true
}

func (m *membership) begin(t *trace, last bool) error { return m.Begin(t.appendSums(nil), last) }

func (t *trace) appendSums(sums []Sum) []Sum {
	for _, s := range t.steps {
		if s.op.def.Sum != nil {
			sums = append(sums, Sum{s.attr, s.out[0].Type})
		} else if s.fallible && s.body != nil {
			sums = s.body.appendSums(sums)
		}
	}
	return sums
}

// sum runs an op's Sum for a device that waits for each.
func (s *signature) sum(in, out [][]byte) error {
	l := s.out[0]
	copy(out[0], in[0])
	return s.op.def.Sum(backends.Message{DType: l.DType, Len: l.len, Host: out[0][:l.Bytes()]})()
}
