package kernel

import (
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

// A cursor is the generated code's position in a loop's shape: for each group of accesses, a pointer
// and a displacement. Moving by a constant costs no instruction, and a repeat one for each pointer.
type cursor struct {
	*vec.Builder
	task
	pointers      []vec.Ptr
	counts        []vec.Vec // in place of the pointer to a counter, what each lane would load there
	displacements []int
}

func newCursor(b *vec.Builder, t task) cursor {
	n := len(t.firsts)
	c := cursor{b, t, make([]vec.Ptr, n), make([]vec.Vec, n), make([]int, n)}
	for i, first := range c.firsts {
		if t.Accesses[first].Buffer.Role == loop.Counter {
			c.counts[i] = b.Var(b.AddInt(b.SplatArg(i), b.MulInt(b.LaneIndex(), b.ConstInt(int64(c.stride(first, len(t.Shape)-1))))))
		} else {
			c.pointers[i] = b.Arg(i)
		}
	}
	return c
}

func (c *cursor) address(access int) vec.Addr {
	group := c.groups[access]
	return c.pointers[group].At(c.displacements[group] + c.lead(access)*c.Accesses[access].Buffer.Unit())
}

// stride returns how many bytes an access moves for each index along an axis.
func (c *cursor) stride(access, axis int) int {
	a := &c.Accesses[access]
	return a.Strides[axis] * a.Buffer.Unit()
}

func (c *cursor) move(axis, by int) {
	for i, first := range c.firsts {
		c.displacements[i] += by * c.stride(first, axis)
	}
}

// at emits body this many indices further along an axis.
func (c *cursor) at(axis, index int, body func()) {
	c.move(axis, index)
	body()
	c.move(axis, -index)
}

// repeat emits body once, to run count times, step indices apart along an axis.
func (c *cursor) repeat(axis, count, step int, body func()) {
	if count == 1 {
		body()
		return
	}
	before := slices.Clone(c.displacements)
	c.Loop(count, func() {
		body()
		for i, first := range c.firsts {
			c.advance(i, step*c.stride(first, axis)+c.displacements[i]-before[i])
		}
	})
	copy(c.displacements, before)
	c.move(axis, -count*step)
}

func (c *cursor) advance(group, by int) {
	if c.Accesses[c.firsts[group]].Buffer.Role != loop.Counter {
		c.Advance(c.pointers[group], by)
	} else if by != 0 {
		c.Set(c.counts[group], c.AddInt(c.counts[group], c.ConstInt(int64(by))))
	}
}

// counted returns the elements of a counter at the cursor.
func (c *cursor) counted(access int) vec.Vec {
	return c.AddInt(c.counts[c.groups[access]], c.ConstInt(int64(c.address(access).Offset)))
}

// blocks covers length indices of an axis with blocks of a size, and a shorter one for the rest.
func (c *cursor) blocks(axis, length, size int, body func(size int)) {
	c.repeat(axis, length/size, size, func() { body(size) })
	if rest := length % size; rest > 0 {
		c.at(axis, length-rest, func() { body(rest) })
	}
}

// nest emits body once, to run at every index along the axes.
func (c *cursor) nest(axes []int, body func()) {
	if len(axes) == 0 {
		body()
		return
	}
	c.repeat(axes[0], c.Shape[axes[0]], 1, func() { c.nest(axes[1:], body) })
}

// vectors emits body for each run of at most lanes elements among length along an axis.
func (c *cursor) vectors(axis, length, lanes int, body func(i, n int)) {
	for i := 0; i*lanes < length; i++ {
		c.at(axis, i*lanes, func() { body(i, min(lanes, length-i*lanes)) })
	}
}

func (c *cursor) vectorBytes() int { return c.Lanes() * c.LaneBytes() }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
