package optim

import (
	"math"
	"slices"
)

// A Schedule varies the learning rate, as a factor of the rate that the optimizer was given. It
// counts successful updates, not epochs, and never causes a new plan. One whose arguments are out
// of range makes Step return an error. The zero Schedule leaves the rate as it is.
type Schedule struct {
	factor, momentum func(step int) float64 // either may be nil
	length           int                    // in steps, or 0 if it has no end
	plateau          *Plateau
	invalid          error
}

// SetSchedule starts schedules from their beginning, for every group, in place of any before.
// Their factors multiply. How far they have got is part of the optimizer's state, so set them
// before loading a checkpoint.
func (o *Optimizer) SetSchedule(schedules ...Schedule) {
	o.eachGroup(func(g *group) {
		g.schedules, g.position = slices.Clone(schedules), 0
		g.plateaus = slices.Repeat([]plateau{{factor: 1, best: math.Inf(1)}}, len(schedules))
	})
}

// require returns s, or unless ok, a schedule that makes steps fail.
func (s Schedule) require(ok bool, name, needs string) Schedule {
	if !ok {
		return Schedule{invalid: refusal(name, "the schedule needs %s", needs)}
	}
	return s
}

// Lambda is the schedule whose factor is f of the number of updates so far.
func Lambda(f func(step int) float64) Schedule {
	return Schedule{factor: f}.require(f != nil, "Lambda", "a function")
}

// StepDecay multiplies the rate by gamma each time that period updates have been made.
func StepDecay(period int, gamma float64) Schedule {
	return Lambda(func(step int) float64 { return math.Pow(gamma, float64(step/period)) }).
		require(period > 0 && nonNegative(gamma), "StepDecay", "a positive period and a gamma of at least 0")
}

// Cosine lowers the factor from 1 to last along half a cosine, in a number of steps, and then keeps it there.
func Cosine(steps int, last float64) Schedule {
	return Schedule{length: steps, factor: func(step int) float64 { return anneal(1, last, float64(step)/float64(steps)) }}.
		require(steps > 0 && nonNegative(last), "Cosine", "a positive number of steps and a last factor of at least 0")
}

// anneal goes from one value to another along half a cosine, as progress goes from 0 to 1.
func anneal(from, to, progress float64) float64 {
	return to + (from-to)*(1+math.Cos(math.Pi*min(progress, 1)))/2
}

// WarmUp raises the factor from first to 1 along a line, in a number of steps, and then keeps it there.
func WarmUp(steps int, first float64) Schedule {
	factor := func(step int) float64 { return first + (1-first)*min(float64(step)/float64(steps), 1) }
	return Schedule{length: steps, factor: factor}.
		require(steps > 0 && 0 <= first && first <= 1, "WarmUp", "a positive number of steps and a first factor in [0, 1]")
}

// OneCycle raises the factor from 1/25 to 1 in the first 30% of a number of steps, lowers it to
// 1/250000 in the rest, and then keeps it there. Meanwhile the momentum, or the first of [Betas],
// goes from 0.95 to 0.85 and back, in an optimizer that has one.
func OneCycle(steps int) Schedule {
	peak, end := 0.3*float64(steps)-1, float64(steps-1)
	cycle := func(first, middle, last float64) func(int) float64 {
		return func(step int) float64 {
			if float64(step) < peak {
				return anneal(first, middle, float64(step)/peak)
			}
			return anneal(middle, last, (float64(step)-peak)/(end-peak))
		}
	}
	return Schedule{length: steps, factor: cycle(1.0/25, 1, 1.0/25/1e4), momentum: cycle(0.95, 0.85, 0.95)}.
		require(steps > 0, "OneCycle", "a positive number of steps")
}

// Then returns the schedule that follows s, a [WarmUp] or a [Cosine], to its end, and next from
// there on. Next cannot be a [OneCycle] or a [ReduceOnPlateau].
func (s Schedule) Then(next Schedule) Schedule {
	switch {
	case s.invalid != nil:
		return s
	case next.invalid != nil:
		return next
	}
	both := Lambda(func(step int) float64 {
		switch {
		case step < s.length:
			return s.factor(step)
		case next.factor == nil:
			return 1
		}
		return next.factor(step - s.length)
	})
	if next.length > 0 {
		both.length = s.length + next.length
	}
	plain := s.momentum == nil && next.momentum == nil && next.plateau == nil
	return both.require(s.length > 0, "Then", "an end").require(plain, "Then", "parts other than OneCycle and ReduceOnPlateau")
}
