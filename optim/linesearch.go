package optim

import (
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A lineSearch looks along a direction for a point that meets the strong Wolfe conditions. It
// tries the points that PyTorch's does.
type lineSearch struct {
	from        point
	direction   graph.Tensor
	evaluate    func(graph.Tensor) point
	budget      int // of evaluations after the first
	evaluations int
	origin      probe
}

// A probe is a point on the line.
type probe struct {
	point
	length, slope float64
}

func (s *lineSearch) at(length float64) probe {
	s.evaluations++
	p := s.evaluate(ops.Axpy(length, s.direction, s.from.x))
	return probe{p, length, dot(p.grad, s.direction)}
}

// tooHigh and flat are the two conditions: the loss must have fallen enough, and so must its slope.
func (s *lineSearch) tooHigh(p probe) bool {
	return p.loss > s.origin.loss+1e-4*p.length*s.origin.slope
}
func (s *lineSearch) flat(p probe) bool { return math.Abs(p.slope) <= -0.9*s.origin.slope }

// run starts at a length, and goes further until it has passed a good point.
func (s *lineSearch) run(length float64) probe {
	s.origin = probe{s.from, 0, dot(s.from.grad, s.direction)}
	near, far := s.origin, s.at(length)
	for s.evaluations <= s.budget {
		switch {
		case s.tooHigh(far) || s.evaluations > 2 && far.loss >= near.loss:
			return s.zoom(near, far)
		case s.flat(far):
			return far
		case far.slope >= 0:
			return s.zoom(near, far)
		}
		near, far = far, s.at(cubicMinimum(near, far, far.length+0.01*(far.length-near.length), 10*far.length))
	}
	return s.zoom(s.origin, far)
}

// zoom narrows an interval that has a good point in it, and returns the lowest that it finds.
func (s *lineSearch) zoom(best, other probe) probe {
	if other.loss < best.loss {
		best, other = other, best
	}
	const minWidth = 1e-9
	for scale, stalled := largest(s.direction), false; s.evaluations <= s.budget; {
		low, high := min(best.length, other.length), max(best.length, other.length)
		if (high-low)*scale < minWidth {
			break
		}
		// A length may lie close to an end, but not on it, nor twice in a row.
		length, margin := cubicMinimum(best, other, low, high), 0.1*(high-low)
		inside := min(max(length, low+margin), high-margin)
		if stalled = inside != length && !stalled && low < length && length < high; !stalled {
			length = inside
		}
		switch p := s.at(length); {
		case s.tooHigh(p) || p.loss >= best.loss:
			if other = p; p.loss < best.loss {
				best, other = p, best
			}
		case s.flat(p):
			return p
		case p.slope*(other.length-best.length) >= 0:
			best, other = p, best
		default:
			best = p
		}
	}
	return best
}

// cubicMinimum returns where the cubic through two probes is least, within [low, high], or the
// middle of that if it has no minimum.
func cubicMinimum(a, b probe, low, high float64) float64 {
	if a.length > b.length {
		a, b = b, a
	}
	mean := a.slope + b.slope - 3*(a.loss-b.loss)/(a.length-b.length)
	root := math.Sqrt(mean*mean - a.slope*b.slope)
	length := b.length - (b.length-a.length)*((b.slope+root-mean)/(b.slope-a.slope+2*root))
	if math.IsNaN(length) {
		return (low + high) / 2
	}
	return min(max(length, low), high)
}
