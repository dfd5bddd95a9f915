package irregular

import (
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/fuse"
	"github.com/tapir/tapir/backends/internal/loop"
)

// The operands of a scan, and the running totals of lines that lie side by side.
const scanned, scanResult, scanTotals = 0, 1, 2

// How many lines a task scans side by side, if there are so many.
const minScanWidth, maxScanWidth = 128, 1024

func scan[T, Wide number](isa vec.ISA, s *fuse.Step) (Kernel, error) {
	all, _ := sheetsOf(s, s.Node.Shape, -1)
	if all.along.strides[scanResult] != 1 { // the result is row-major, so it is contiguous across
		return scanAcross[T, Wide](isa, s.Node, all)
	}
	lines := sumLines[T, Wide]
	if s.Node.Op == backends.CumProd {
		lines = multiplyLines[T, Wide]
	}
	return all.kernel(math.MaxInt, 2*max(taskLen/2/all.along.len, 1), func(s sheet, args *Args, _ *Scratch) {
		lines(kernel.Elements[T](args.Memory[scanResult]), kernel.Elements[T](args.Memory[scanned]), s)
	}), nil
}

// The inner loops are written out for each operator, since a call or a branch for each element
// would take longer than the arithmetic.

func sumLines[T, Wide number](result, from []T, s sheet) {
	for line := range s.across.len {
		start := s.start.plus(line, &s.across.strides)
		to, at, step := result[start[scanResult]:][:s.along.len], start[scanned], s.along.strides[scanned]
		var total Wide
		for i := range to {
			total += Wide(from[at])
			to[i], at = T(total), at+step
		}
	}
}

// multiplyLines takes two lines at a time, as each product has to wait for the one before it.
func multiplyLines[T, Wide number](result, from []T, s sheet) {
	for line := 0; line < s.across.len; line += 2 {
		one, two := s.start.plus(line, &s.across.strides), s.start.plus(min(line+1, s.across.len-1), &s.across.strides)
		multiplyPair[T, Wide](result[one[scanResult]:][:s.along.len], result[two[scanResult]:], from,
			one[scanned], two[scanned]-one[scanned], s.along.strides[scanned])
	}
}

func multiplyPair[T, Wide number](first, second, from []T, at, apart, step int) {
	second = second[:len(first)]
	one, two := Wide(1), Wide(1)
	for i := range first {
		one, two = one*Wide(from[at]), two*Wide(from[at+apart])
		first[i], second[i], at = T(one), T(two), at+step
	}
}

// scanAcross scans with vectors that hold one element of each line.
func scanAcross[T, Wide number](isa vec.ISA, n *backends.Node, all sheets) (Kernel, error) {
	const line = 16 // elements, so that tasks seldom meet in a cache line
	parts := max(ceilDiv(all.across.len, maxScanWidth), min(all.across.len/minScanWidth, 8), 1)
	if parts > 1 {
		parts += parts % 2
	}
	width := min(ceilDiv(all.across.len, parts*line)*line, all.across.len)
	height := min(max(taskLen/width, 1), all.along.len)
	op, identity := backends.Add, Wide(0)
	if n.Op == backends.CumProd {
		op, identity = backends.Mul, 1
	}
	var blocks [2][2]*kernel.Kernel // whole ones, and those at the edges
	for i, rows := range []int{height, all.along.len % height} {
		for j, columns := range []int{width, all.across.len % width} {
			if rows > 0 && columns > 0 {
				var err error
				if blocks[i][j], err = blockScanner(isa, op, n.DType, all, rows, columns); err != nil {
					return Kernel{}, err
				}
			}
		}
	}
	size := n.DType.Size()
	return all.kernel(math.MaxInt, width, func(s sheet, args *Args, scratch *Scratch) {
		for i, totals := 0, kernel.Elements[Wide](scratch.totals[:]); i < s.across.len; i++ {
			totals[i] = identity
		}
		for _, corner := range [...]places{s.start, s.start.plus(s.along.len-1, &s.along.strides)} { // generated code checks nothing
			for _, at := range [...]places{corner, corner.plus(s.across.len-1, &s.across.strides)} {
				_, _ = args.Memory[scanned][at[scanned]*size], args.Memory[scanResult][at[scanResult]*size]
			}
		}
		memory := [MaxOperands][]byte{args.Memory[scanned], args.Memory[scanResult], scratch.totals[:]}
		for row := 0; row < s.along.len; row += height {
			at := s.start.plus(row, &s.along.strides)
			block := blocks[1-min((s.along.len-row)/height, 1)][1-s.across.len/width]
			scratch.call(block, memory, places{at[scanned] * size, at[scanResult] * size})
		}
	}), nil
}

// blockScanner returns the kernel that carries the totals of some lines down some rows.
func blockScanner(isa vec.ISA, op backends.Primitive, d backends.DType, all sheets, rows, columns int) (*kernel.Kernel, error) {
	l, wide := loop.New([]int{rows, columns}), backends.Int64
	if d.IsFloat() {
		wide = backends.Float64
	}
	access := func(operand int) int {
		return l.Use(loop.Access{Buffer: &loop.Buffer{DType: d}, Strides: []int{all.along.strides[operand], all.across.strides[operand]}})
	}
	cast := func(value int, to backends.DType) int {
		if d == wide {
			return value
		}
		return l.Add(loop.Apply(backends.Cast, to, value))
	}
	from, to, totals := access(scanned), access(scanResult), loop.Dense(wide, l.Shape, []int{1})
	total := l.Add(loop.Apply(op, wide, l.Load(totals), cast(l.Add(loop.Load(d, from)), wide)))
	l.Store(total, totals)
	l.Store(cast(total, d), l.Accesses[to])
	return kernel.Get(isa, kernel.Spec{Loop: l})
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
