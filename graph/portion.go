package graph

import (
	"slices"

	"github.com/tapir/tapir/backends"
)

// A portion says what one rank's tensor holds of the tensor that one device would have for the whole batch.
type portion struct {
	holding holding
	history history
	flaw    flaw
	// With byExample, entry i along axis belongs to this rank's example number i / run % count.
	axis uint8
	run  int
}

type holding uint8

const (
	everything holding = iota // it is the same on all ranks
	something                 // of this rank's, in no known order
	byExample
	reduced // a sum or mean over this rank's examples alone
	rowKey  // a random key for a draw that has examples along its first axis
)

// A history says what has gone into a tensor.
type history uint8

const (
	drawn     history = 1 << iota // random numbers; with byExample, nothing else that differs by example
	summed                        // a sum over ranks
	stretched                     // a copy for each example of something that all ranks have
	averaged                      // a mean over this rank's examples alone
)

// A flaw is a way in which a tensor differs from what one device would have.
type flaw uint8

const (
	inherited flaw = iota + 1 // from an operand
	mixesExamples
	misplacedDraw
	sumOfMeans
)

// A passage is the portions of an op's results, given those of its operands and the number of examples.
type passage struct {
	signature *signature
	count     int
	in, out   []portion
}

var passages memo[passage]

// portions returns the portions of the results, which the caller must not change.
func (s *signature) portions(in []portion, count int) []portion {
	hash := hashWord(s.hash, uint64(count))
	for _, p := range in {
		hash = hashWord(hash, uint64(p.run)<<32|uint64(p.axis)<<24|uint64(p.flaw)<<16|uint64(p.history)<<8|uint64(p.holding))
	}
	found := passages.find(hash, func(p *passage) bool { return p.signature == s && p.count == count && slices.Equal(p.in, in) })
	if found == nil {
		found = &passage{s, count, slices.Clone(in), nil}
		if s.body != nil {
			found.out = found.throughBody()
		} else {
			found.out = slices.Repeat([]portion{found.throughPrimitive()}, len(s.out))
		}
		passages.add(hash, found)
	}
	return found.out
}

func (p *passage) throughBody() []portion {
	var results []portion
	b := p.signature.body
	resolve := func(references []int32) []portion {
		portions := make([]portion, len(references))
		for i, r := range references {
			if r >= 0 {
				portions[i] = results[r]
			} else if from := b.sources[^r]; !from.constant.Defined() {
				portions[i] = p.in[from.operand]
			}
		}
		return portions
	}
	operands := b.operands
	for _, s := range b.steps {
		results = append(results, s.portions(resolve(operands[:len(s.in)]), p.count)...)
		operands = operands[len(s.in):]
	}
	return resolve(b.outputs)
}

func (p *passage) throughPrimitive() portion {
	s := p.signature
	switch op := s.op.def.Primitive; {
	case len(s.out) == 0 || op == backends.Iota:
		return portion{}
	case s.op.def.Sum != nil && p.in[0].isOwnMean():
		return portion{history: summed, flaw: worse(p.in[0].flaw, sumOfMeans)}
	case s.op.def.Sum != nil:
		return portion{history: summed, flaw: p.in[0].flaw}
	case op == 0:
		var y portion
		for _, x := range p.in {
			y = y.meet(x.unordered())
		}
		return y
	case p.bends():
		return p.broadcast(p.in).with(mixesExamples)
	case op == backends.Random:
		return p.draw()
	case op.IsElementwise():
		return p.broadcast(p.in)
	case op == backends.Concat:
		return p.concat()
	case backends.ReduceSum <= op && op <= backends.Contract:
		y := p.broadcast(p.in)
		if !slices.ContainsFunc(s.attr, y.along) {
			return y
		} else if op != backends.ReduceSum && op != backends.Contract {
			return y.with(mixesExamples)
		}
		return portion{holding: reduced, history: y.history, flaw: y.flaw}
	case backends.Gather <= op && op <= backends.ScatterAdd:
		return p.index()
	case p.in[0].holding == byExample:
		return p.rearrange(p.in[0])
	case op == backends.Pad || op == backends.Slice || op == backends.Unslice:
		return p.in[0].meet(p.in[1])
	}
	return p.in[0]
}

// bends reports whether the op is not linear in a sum over this rank's examples. No sum over ranks can mend that.
func (p *passage) bends() bool {
	isSum := func(x portion) bool { return x.holding == reduced }
	switch op := p.signature.op.def.Primitive; op {
	case backends.Cast, backends.Neg, backends.Add, backends.Sub, backends.Where:
		return false
	case backends.Mul, backends.Contract:
		return isSum(p.in[0]) && isSum(p.in[1])
	case backends.Div:
		return isSum(p.in[1])
	default:
		return (op.IsElementwise() || backends.ReduceProd <= op && op <= backends.ReduceMin) && slices.ContainsFunc(p.in, isSum)
	}
}

func (p *passage) draw() portion {
	key, shape := p.in[0], p.signature.out[0].Shape
	if key.holding != rowKey || len(shape) == 0 || p.count < 2 || shape[0] == 0 || shape[0]%p.count != 0 {
		return key.unordered()
	}
	return portion{holding: byExample, history: drawn, run: shape[0] / p.count}
}

// portionOfPlain is for a tensor that comes from outside the pass. A transposed batch has its examples along the axis
// that is first in memory. With fewer than two examples, there is no telling their axis from others of its size.
func portionOfPlain(l *layout, count int) portion {
	axis := slices.Index(l.strides, slices.Max(l.strides))
	if l.Shape[axis] != count {
		axis = 0
	}
	if count < 2 || l.Shape[axis] != count {
		return portion{holding: something}
	}
	return portion{holding: byExample, axis: uint8(axis), run: 1}
}

func (p *passage) broadcast(in []portion) (y portion) {
	for i, x := range in {
		if x.holding == byExample {
			x.axis += uint8(len(p.signature.out[0].Shape) - len(p.signature.in[i].Shape))
		}
		y = y.meet(x)
	}
	return y
}

func (p *passage) concat() portion {
	axis := p.signature.attr[0]
	first := slices.IndexFunc(p.in, func(x portion) bool { return x.along(axis) })
	even := first < 0 || !slices.ContainsFunc(p.in, func(x portion) bool { return !x.along(axis) || x.run != p.in[first].run })
	var y portion
	for _, x := range p.in {
		if !even {
			x = x.unordered()
		}
		y = y.meet(x)
	}
	return y
}

// index is for a gather or a scatter. Indices that pick among the examples are taken to keep each to itself, unless they
// are random.
func (p *passage) index() portion {
	axis, x, index := p.signature.attr[0], p.in[0], p.in[1]
	if p.signature.op.def.Primitive != backends.Gather {
		if index = index.meet(p.in[2]); index.along(axis) {
			index = index.unordered()
		}
		return x.meet(index)
	}
	if !x.along(axis) {
		return x.meet(index)
	}
	if index.history&drawn != 0 && index.holding != something {
		x = x.with(mixesExamples)
	} else if x.run > 1 && p.signature.out[0].Shape[axis] == p.count { // one row of each, such as its last token
		x.run = 1
		return x.meet(index.unordered())
	}
	return x.unordered().meet(index.unordered())
}

// rearrange is for the other primitives, on an x that is by example.
func (p *passage) rearrange(x portion) portion {
	s, axis := p.signature, int(x.axis)
	from, to := s.in[0].Shape, s.out[0].Shape
	switch s.op.def.Primitive {
	case backends.Reshape:
		return x.reshaped(from, to, p.count)
	case backends.Permute:
		x.axis = uint8(slices.Index(s.attr, axis))
	case backends.Expand:
		x.axis += uint8(len(to) - len(from))
	case backends.Flip:
		if slices.Contains(s.attr, axis) {
			return x.with(mixesExamples)
		}
	case backends.CumSum, backends.CumProd: // sums of integers serve as offsets
		if s.attr[0] == axis && s.out[0].DType.IsFloat() {
			return x.with(mixesExamples)
		}
	case backends.ArgSort: // a whole order may be undone again
		if s.attr[0] == axis && to[axis] < from[axis] {
			return x.with(mixesExamples)
		} else if s.attr[0] == axis {
			return x.unordered()
		}
	case backends.Slice, backends.Unslice:
		if s.attr[0] == axis && (s.attr[2] != 1 || to[axis] == 0 || to[axis]%(x.run*p.count) != 0) {
			return x.unordered()
		}
	case backends.Pad, backends.Windows, backends.Overlap:
		if axis >= len(to) || to[axis] != from[axis] {
			return x.unordered()
		}
	}
	return x
}

// reshaped finds the new axis that has all the examples, if there is one.
func (x portion) reshaped(from, to []int, count int) portion {
	each, stride := x.run*Type{Shape: from[x.axis+1:]}.Len(), 1
	for axis := len(to) - 1; axis >= 0 && each > 0 && to[axis] > 0; axis-- {
		if each%stride == 0 && stride*to[axis]%(each*count) == 0 {
			x.axis, x.run = uint8(axis), each/stride
			return x
		}
		stride *= to[axis]
	}
	return x.unordered()
}

// meet returns the portion of something that is computed from x and y, element by element.
func (x portion) meet(y portion) portion {
	if x.holding < y.holding {
		x, y = y, x
	}
	z := x
	z.history, z.flaw = x.history|y.history, worse(x.flaw, y.flaw)
	switch {
	case x.holding == reduced && y.holding == byExample:
		return z.with(mixesExamples)
	case x.holding != byExample:
	case y.holding != byExample:
		z.history = z.history&^drawn | x.history&drawn
	case x.axis == y.axis && x.run == y.run:
		z.history = z.history&^drawn | x.history&y.history&drawn
	case (x.history^y.history)&drawn != 0:
		return z.with(misplacedDraw)
	default:
		return z.with(mixesExamples)
	}
	return z
}

// worse prefers the flaw that came first.
func worse(a, b flaw) flaw {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func (x portion) isOwnMean() bool { return x.holding == reduced && x.history&averaged != 0 }

func (x portion) along(axis int) bool { return x.holding == byExample && int(x.axis) == axis }

func (x portion) unordered() portion {
	if x.holding == byExample || x.holding == rowKey {
		return portion{holding: something, history: x.history, flaw: x.flaw}
	}
	return x
}

func (x portion) with(f flaw) portion {
	if x.flaw == 0 {
		x.flaw = f
	}
	return portion{holding: something, history: x.history, flaw: x.flaw}
}
