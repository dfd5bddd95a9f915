package kernel

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
)

// The shape of the tile that addTile keeps in registers. A larger one would spill on amd64.
const tileRows, tileColumns = 2, 4

// multiply runs a product loop, whose second factor is contiguous along the last axis and the same for every row.
func multiply[T float](m *machine, a, b int) {
	row, inner := m.kept[len(m.kept)-1], m.reduced[len(m.reduced)-1]
	f := factors[T]{
		xs: Elements[T](m.memory[a]), ys: Elements[T](m.memory[b]), length: m.Shape[inner],
		xStep: m.Accesses[a].Strides[inner], yStep: m.Accesses[b].Strides[inner], xRow: m.Accesses[a].Strides[row],
	}
	var all [loop.MaxSums][tileRows][len(block{})]T
	band := func(height, n int) {
		clear(all[:len(m.reductions)])
		tiled := height / tileRows * (n - n%tileColumns)
		m.nest(m.reduced[:len(m.reduced)-1], func() {
			for i, contract := range m.reductions {
				sums, x, y := &all[i], m.position[a], m.position[m.Factor(contract, 1)]
				for j := 0; j < tiled; j += tileColumns {
					f.addTile((*[tileColumns]T)(sums[0][j:]), (*[tileColumns]T)(sums[1][j:]), x, y+j)
				}
				for r := 0; r < height && tiled < n; r++ {
					f.addRow(sums[r][tiled:n], x+r*f.xRow, y+tiled)
				}
			}
		})
		for r := range height {
			for i, contract := range m.reductions {
				for j, sum := range all[i][r][:n] {
					m.registers[contract][j] = backends.FloatScalar(float64(sum))
				}
			}
			m.execute(m.late, n, true)
			m.move(row, 1)
		}
	}
	m.nest(m.kept[:len(m.kept)-1], func() {
		m.blocks(func(n int) {
			for left := m.Shape[row]; left > 0; left -= tileRows {
				band(min(left, tileRows), n)
			}
			m.move(row, -m.Shape[row])
		})
	})
}

// factors are the operands of a product, with their strides along its innermost reduced axis and its rows.
type factors[T float] struct {
	xs, ys                     []T
	length, xStep, yStep, xRow int
}

// addTile adds to two rows of sums the products that start at xs[x] and ys[y].
func (f *factors[T]) addTile(upper, lower *[tileColumns]T, x, y int) {
	var u0, u1, u2, u3, l0, l1, l2, l3 T
	xs, ys := f.xs, f.ys
	for range f.length {
		p, c := xs[x], ys[y:y+tileColumns:y+tileColumns]
		u0, u1, u2, u3 = u0+p*c[0], u1+p*c[1], u2+p*c[2], u3+p*c[3]
		q := xs[x+f.xRow] // its bounds check keeps the compiler from starting all eight products at once
		l0, l1, l2, l3 = l0+q*c[0], l1+q*c[1], l2+q*c[2], l3+q*c[3]
		x, y = x+f.xStep, y+f.yStep
	}
	*upper = [...]T{upper[0] + u0, upper[1] + u1, upper[2] + u2, upper[3] + u3}
	*lower = [...]T{lower[0] + l0, lower[1] + l1, lower[2] + l2, lower[3] + l3}
}

// addRow is like addTile, for one row of any width.
func (f *factors[T]) addRow(sums []T, x, y int) {
	xs, ys, xStep, yStep, n, k := f.xs, f.ys, f.xStep, f.yStep, len(sums), 0
	for ; k+4 <= f.length; k, x, y = k+4, x+4*xStep, y+4*yStep {
		x0, x1, x2, x3 := xs[x], xs[x+xStep], xs[x+2*xStep], xs[x+3*xStep]
		y0, y1, y2, y3 := ys[y:][:n], ys[y+yStep:][:n], ys[y+2*yStep:][:n], ys[y+3*yStep:][:n]
		for j := range sums {
			sums[j] += x0*y0[j] + x1*y1[j] + (x2*y2[j] + x3*y3[j])
		}
	}
	for ; k < f.length; k, x, y = k+1, x+xStep, y+yStep {
		for j, v := range ys[y:][:n] {
			sums[j] += xs[x] * v
		}
	}
}
