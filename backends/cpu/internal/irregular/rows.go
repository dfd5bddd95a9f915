package irregular

import (
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/internal/align"
)

// Where an index names a whole row, as in an embedding, the time goes in waiting for each row. So their places
// are listed first, and generated code asks for rows some way down the list while it moves one.

const (
	maxListed, maxListedBytes = 512, 256 << 10
	rowsAhead, linesAhead     = 8, 4
)

// A rowList has the offsets of some rows, in bytes: where each goes to, and where it comes from.
type rowList [maxListed + rowsAhead][2]int

// A rowMover copies or adds listed rows, of n elements each, from one operand to another.
type rowMover func(to, from []byte, listed, n int, scratch *Scratch)

// rowsInGo returns the mover that calls a function on each row.
func rowsInGo[T any](move func(to, from []T)) rowMover {
	return func(to, from []byte, listed, n int, scratch *Scratch) {
		for _, at := range scratch.rows[:listed] {
			move(kernel.Elements[T](to[at[0]:])[:n], kernel.Elements[T](from[at[1]:])[:n])
		}
	}
}

func copyRow[T any](to, from []T) { copy(to, from) }

func addRow[T number](to, from []T) {
	for i, v := range from[:len(to)] {
		to[i] += v
	}
}

// generatedRows returns the mover for rows of one width, or of another that is left over.
func generatedRows(isa vec.ISA, d backends.DType, adds bool, width, leftOver int) (rowMover, error) {
	var kernels [2]*kernel.Kernel
	for i, n := range []int{width, leftOver} {
		var err error
		if n > 0 {
			kernels[i], err = kernel.Build(isa, d.Size(), fmt.Sprint("rows ", d, adds, n), func(b *vec.Builder) { emitRows(b, d, adds, n) })
		}
		if err != nil {
			return nil, err
		}
	}
	return func(to, from []byte, listed, n int, scratch *Scratch) {
		k := kernels[0]
		if n != width {
			k = kernels[1]
		}
		list := unsafe.Slice((*byte)(unsafe.Pointer(&scratch.rows)), unsafe.Sizeof(scratch.rows))
		scratch.call(k, [...][]byte{to, from, list, nil}, places{3: listed})
	}, nil
}

// emitRows emits the code whose arguments are the two operands, the list and its length.
func emitRows(b *vec.Builder, d backends.DType, adds bool, width int) {
	const entryBytes, unroll = 16, 4
	bases, list, vector := [2]vec.Ptr{b.Arg(0), b.Arg(1)}, b.Arg(2), b.Lanes()*d.Size()
	row := func(entry, operand int) vec.Ptr {
		p := b.Copy(bases[operand])
		b.AdvanceBy(p, b.LoadPointer(list.At(entry*entryBytes+operand*entryBytes/2)))
		return p
	}
	b.LoopArg(3, func() {
		for operand := range bases {
			ahead := row(rowsAhead, operand)
			for offset := 0; offset < min(width*d.Size(), linesAhead*align.Line); offset += align.Line {
				b.Prefetch(ahead.At(offset))
			}
		}
		to, from := row(0, 0), row(0, 1)
		move := func(elements int) {
			for offset := 0; elements > 0; offset, elements = offset+vector, elements-b.Lanes() {
				n := min(elements, b.Lanes())
				v := b.Load(from.At(offset), n)
				switch {
				case adds && d.IsFloat():
					v = b.Add(b.Load(to.At(offset), n), v)
				case adds:
					v = b.AddInt(b.Load(to.At(offset), n), v)
				}
				b.Store(to.At(offset), n, v)
			}
		}
		b.Loop(width/(unroll*b.Lanes()), func() {
			move(unroll * b.Lanes())
			b.Advance(to, unroll*vector)
			b.Advance(from, unroll*vector)
		})
		move(width % (unroll * b.Lanes()))
		b.Advance(list, entryBytes)
	})
}

// rowsKernel returns the kernel of a mapping whose indices name rows, in sheets at most this long and this wide.
func (m *mapping) rowsKernel(isa vec.ISA, d backends.DType, adds bool, length, width int, move rowMover) (_ Kernel, err error) {
	if width = min(width, m.across.len); isa != vec.None && d.Size() >= 4 {
		if move, err = generatedRows(isa, d, adds, width, m.across.len%width); err != nil {
			return Kernel{}, err
		}
	}
	size, parts := d.Size(), m.parts(width*d.Size())
	walked := 0 // its place in an entry of the list
	if m.scatters() {
		walked = 1
	}
	most := min(max(maxListedBytes/(width*size), 1), maxListed)
	k := m.kernel(length, width, func(s sheet, args *Args, scratch *Scratch) {
		index, memory := kernel.Elements[int64](args.Memory[indexOperand]), [2][]byte{}
		memory[walked], memory[1-walked] = args.Memory[m.walked], args.Memory[m.looked]
		at, w := s.start[indexOperand], s.start[m.walked]*size
		for left := s.along.len; left > 0; {
			listed := 0
			for ; left > 0 && listed < most; left-- {
				i, entry := int(index[at]), &scratch.rows[listed]
				entry[walked], entry[1-walked] = w, (s.start[m.looked]+i*m.lookStride)*size
				if (i/rowsInPart)&(parts-1) == scratch.part {
					listed++
				}
				at, w = at+s.along.strides[indexOperand], w+s.along.strides[m.walked]*size
			}
			last := s.across.len*size - 1
			for _, entry := range scratch.rows[:listed] { // generated code checks nothing
				_, _ = memory[0][entry[0]:][last], memory[1][entry[1]:][last]
			}
			if listed > 0 {
				move(memory[0], memory[1], listed, s.across.len, scratch)
			}
		}
	})
	return Kernel{k.Tasks * parts, func(task int, args *Args, scratch *Scratch) {
		scratch.part = task % parts
		k.Do(task/parts, args, scratch)
	}}, nil
}

// rowsInPart is how many rows in a row go to one part, so that parts seldom meet in a cache line.
const rowsInPart = 4

// parts returns how many tasks share a sheet of a scatter, a power of two. Each reads all the indices, and writes
// only to its own rows, so those get their terms in order.
func (m *mapping) parts(rowBytes int) int {
	const maxParts, minPartBytes, bytesPerIndex = 16, 32 << 10, 64
	most := min(maxParts, rowBytes/bytesPerIndex, m.along.len*rowBytes/minPartBytes)
	if !m.scatters() || most < 1 {
		return 1
	}
	return 1 << (bits.Len(uint(most)) - 1)
}
