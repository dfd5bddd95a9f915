package graph

import (
	"cmp"
	"slices"

	"github.com/tapir/tapir/backends"
)

// A membership follows a team's pass as it is recorded, to know what each tensor holds of the whole batch.
type membership struct {
	Team
	mode    mode
	audited bool // whether the loss is known, so that the rest of the pass is the optimizer's

	notes     []note // for each value so far
	constants []int  // the values that are plain tensors, and no scalars
	used      int    // how many variables that covers
	apart     []bool // for each node so far, whether it was recorded in [Tape.PerRank]
	structure uint64 // a hash of those nodes
	demands   []demand

	sites    map[uint64]*site // of notable calls, in any pass, by a hash of what was recorded up to each
	operands []portion        // scratch space

	firstCount int // of examples, in the first pass that was audited with any
}

const maxSites = 1 << 12

func (m *membership) reset() {
	*m = membership{
		Team: m.Team, sites: m.sites, operands: m.operands, firstCount: m.firstCount,
		notes: m.notes[:0], constants: m.constants[:0], apart: m.apart[:0], demands: m.demands[:0],
	}
}

type mode uint8

const (
	checked mode = iota
	alike
	perRank
)

// A note is what is known of a value.
type note struct {
	portion
	numbers uint64 // with everything, a hash of the Go numbers that it is made from
	apart   bool   // whether it was made in [Tape.PerRank], from some of the batch
	culprit int32  // the node that made its flaw
	site    *site  // of the call that made it, if an error may name that
}

// A demand is a use of a value that is right only if the ranks agree on something.
type demand struct {
	kind  demandKind
	op    string
	value int
	size  int // of an example's part of a draw
	site  *site
}

type demandKind uint8

const (
	assignment demandKind = iota
	commonDraw
	drawByExample
	pooling
	derivative
)

// follow takes notes of what has been recorded since it last did. The numbers of a draft's nodes will change, so those wait.
func (m *membership) follow(r *recording) {
	if m.audited || r.drafting != "" {
		return
	}
	count := m.noteValues(r)
	for i := len(m.apart); i < len(r.nodes); i++ {
		n := &r.nodes[i]
		m.apart, m.structure = append(m.apart, m.mode == perRank), hashInts(m.structure^n.hash, r.operandsOf(n))
		if m.noteNode(r, m.notes, i, count) {
			site := m.locate()
			for j := range n.out {
				m.notes[n.results+j].site = site
			}
		}
	}
}

// noteValues takes each new value for a variable, a number or a part of the batch. It returns the number of examples.
func (m *membership) noteValues(r *recording) (count int) {
	count = m.Shard().Count
	for i := len(m.notes); i < len(r.values); i++ {
		var n note
		switch v := &r.values[i]; {
		case !v.known:
		case v.layout == scalarLayouts[Uint64] && v.data == nil:
			n.history = drawn
		case len(v.layout.Shape) == 0:
			n.numbers = uint64(v.element(0))
		default:
			n.portion, m.constants = portionOfPlain(v.layout, count), append(m.constants, i)
		}
		m.notes = append(m.notes, n)
	}
	for ; m.used < len(r.uses); m.used++ {
		m.notes[r.uses[m.used].first] = note{}
	}
	return count
}

// noteNode fills in the notes of a node's results, and reports whether an error may come to name it.
func (m *membership) noteNode(r *recording, notes []note, number, count int) (notable bool) {
	n := &r.nodes[number]
	all, split := note{culprit: -1}, false
	m.operands = m.operands[:0]
	for _, index := range r.operandsOf(n) {
		x := notes[index]
		if x.flaw != 0 {
			if x.flaw = inherited; all.culprit < 0 {
				all.flaw, all.culprit = notes[index].flaw, x.culprit
			}
		}
		all.history, all.numbers, split = all.history|x.history, hashWord(all.numbers, x.numbers), split || x.holding != everything
		m.operands = append(m.operands, x.portion)
	}
	var out []portion
	if split || n.op.def.Sum != nil {
		out = n.portions(m.operands, count)
	} else if n.stretches(count) {
		all.history |= stretched
	}
	for i, l := range n.out {
		y := all
		if out != nil {
			y = n.noteResult(out[i], all, m.apart[number], count)
		}
		if y.flaw == inherited {
			y.flaw = all.flaw
		} else if out != nil && y.flaw != 0 {
			y.culprit, notable = int32(number), true
		}
		y.site = notes[n.results+i].site
		notes[n.results+i], notable = y, notable || l.len == 1 || y.holding == reduced
	}
	return notable && (!n.op.def.Implicit || n.op.def.Sum != nil && notes[n.results].flaw == sumOfMeans)
}

// noteResult returns the note of a result of an op that has had some of the batch.
func (s *signature) noteResult(p portion, operands note, apart bool, count int) note {
	y := note{portion: p, culprit: operands.culprit, apart: apart}
	if apart && y.flaw != inherited {
		y.flaw = 0
	}
	switch {
	case s.op.def.Sum != nil:
	case apart || y.holding == everything: // its shape, at least, is this rank's
		y.holding, y.axis, y.run = something, 0, 0
	case s.op.def.Name == "Mean" && (y.holding == reduced || count < 2 && s.reducesFirstAxis()):
		y.history |= averaged
	}
	return y
}

// reducesFirstAxis is for a reduction, whose attributes are a flag and then its axes, or none for all.
func (s *signature) reducesFirstAxis() bool {
	axes := s.attr[1:]
	return len(axes) == 0 || slices.Contains(axes, 0) || slices.Contains(axes, -len(s.in[0].Shape))
}

// stretches reports whether the op copies its operand along the first axis, once for each of count examples.
func (s *signature) stretches(count int) bool {
	if s.op.def.Primitive != backends.Expand && s.op.def.Name != "Tile" {
		return false
	}
	from, to := s.in[0].Shape, s.out[0].Shape
	return len(to) > 0 && to[0] == count && (len(from) < len(to) || from[0] == 1)
}

// locate returns the site of the present call. It looks at the stack only if no earlier pass has come this way.
func (m *membership) locate() *site {
	key := hashWord(m.structure, uint64(len(m.demands)))
	at := m.sites[key]
	if at == nil {
		if len(m.sites) == maxSites {
			clear(m.sites)
		}
		at = new(site)
		at.capture()
		m.sites[key] = at
	}
	return at
}

// require notes a demand that the user's code makes.
func (m *membership) require(d demand) {
	if !m.audited && m.mode != perRank {
		d.site = m.locate()
		m.demands = append(m.demands, d)
	}
}

// notesIf returns the notes as they would be if the constants with these indices had these holdings.
func (m *membership) notesIf(r *recording, holdings map[int]holding) []note {
	notes := slices.Clone(m.notes)
	for index, h := range holdings {
		notes[index] = note{portion: portion{holding: h}}
	}
	for i := range m.apart {
		m.noteNode(r, notes, i, m.Shard().Count)
	}
	return notes
}

// producer returns the node that has made a value, or nil.
func (r *recording) producer(index int) *node {
	after, _ := slices.BinarySearchFunc(r.nodes, index+1, func(n node, index int) int { return cmp.Compare(n.results, index) })
	if after == 0 || index >= r.nodes[after-1].results+len(r.nodes[after-1].out) {
		return nil
	}
	return &r.nodes[after-1]
}

func (r *recording) operandsOf(n *node) []int { return r.operands[n.operands:][:len(n.in)] }
