package kernel

import (
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

// A cursor is the generated code's position in a loop's shape: for each access, a pointer and a
// displacement. Moving by a constant costs no instruction, and a repeat costs one for each pointer.
type cursor struct {
	*vec.Builder
	*loop.Loop
	pointers      []vec.Ptr
	counts        []vec.Vec // in place of the pointer to a counter, what each lane would load there
	displacements []int
}

func newCursor(b *vec.Builder, l *loop.Loop) cursor {
	c := cursor{Builder: b, Loop: l, displacements: make([]int, len(l.Accesses))}
	c.pointers, c.counts = make([]vec.Ptr, len(l.Accesses)), make([]vec.Vec, len(l.Accesses))
	for i, a := range l.Accesses {
		if a.Buffer.Role == loop.Counter {
			c.counts[i] = b.Var(b.AddInt(b.SplatArg(i), b.MulInt(b.LaneIndex(), b.ConstInt(int64(c.stride(i, len(l.Shape)-1))))))
		} else {
			c.pointers[i] = b.Arg(i)
		}
	}
	return c
}

func (c *cursor) address(access int) vec.Addr { return c.pointers[access].At(c.displacements[access]) }

// stride returns how many bytes an access moves for each index along an axis.
func (c *cursor) stride(access, axis int) int {
	a := &c.Accesses[access]
	return a.Strides[axis] * a.Buffer.Unit()
}

func (c *cursor) move(axis, by int) {
	for i := range c.displacements {
		c.displacements[i] += by * c.stride(i, axis)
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
	c.Builder.Loop(count, func() {
		body()
		for i := range c.Accesses {
			c.advance(i, step*c.stride(i, axis)+c.displacements[i]-before[i])
		}
	})
	copy(c.displacements, before)
	c.move(axis, -count*step)
}

func (c *cursor) advance(access, by int) {
	if c.Accesses[access].Buffer.Role != loop.Counter {
		c.Advance(c.pointers[access], by)
	} else if by != 0 {
		c.Set(c.counts[access], c.AddInt(c.counts[access], c.ConstInt(int64(by))))
	}
}

// counted returns the elements of a counter at the cursor.
func (c *cursor) counted(access int) vec.Vec {
	return c.AddInt(c.counts[access], c.ConstInt(int64(c.displacements[access])))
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
