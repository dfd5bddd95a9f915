package dense

import (
	"runtime"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/cpu/internal/workers"
)

// A task makes one block of the result, from stretches of the sum that keep its factors in the cache.
const (
	blockHeight = 48 * tileHeight
	blockWidth  = 8 * maxTileWidth
	blockDepth  = 256
)

const (
	minSharedWork = 1 << 14  // the vector multiply-adds that repay a second core
	farBytes      = 32 << 10 // a factor that is spread over more than this is packed, if it is reused
	manyTiles     = 8        // how often it must be reused
)

var helpers workers.Pool[scratch]

// Gemm sets c to alpha × a × b + beta × c. If beta is 0, not even a NaN in c counts.
func Gemm[T Float](alpha T, a, b Matrix[T], beta T, c Matrix[T]) {
	mustFit(a.rows == c.rows && a.columns == b.rows && b.columns == c.columns, "Gemm")
	s := borrow()
	defer s.release()
	gemm(s, alpha, a, b, beta, c)
}

func gemm[T Float](s *scratch, alpha T, a, b Matrix[T], beta T, c Matrix[T]) {
	if c.rows == 0 || c.columns == 0 || a.columns == 0 || alpha == 0 {
		c.scale(beta)
		return
	}
	if !c.rowMajor() {
		a, b, c = b.T(), a.T(), c.T()
	}
	p := &workIn[T](s).product
	*p = product[T]{familyOf[T](), a, b, c, alpha, beta, c.rows, c.columns}
	if p.isa == vec.None {
		p.byGonum()
		return
	}
	helpers.Run(p.cut(), p, s)
}

// A product is the work of one Gemm, whose c is row-major.
type product[T Float] struct {
	*family
	a, b, c       Matrix[T]
	alpha, beta   T
	height, width int // of a task's block
}

// cut chooses the size of the blocks, and returns their number. That has no effect on the result.
func (p *product[T]) cut() (tasks int) {
	rows, columns := p.c.rows, p.c.columns
	down, across, cores := ceilDiv(rows, blockHeight), ceilDiv(columns, blockWidth), 1
	if float64(rows)*float64(columns+p.lanes)*float64(p.a.columns) >= float64(minSharedWork*p.lanes) {
		cores = runtime.GOMAXPROCS(0)
	}
	if down*across*cores == 1 {
		return 1
	}
	for tasks = down * across; tasks%cores != 0 && tasks < 4*cores; tasks = down * across {
		if columns/across > max(rows/down, 2*p.tileWidth) {
			across++
		} else {
			down++
		}
	}
	p.height, p.width = ceilDiv(rows, down*tileHeight)*tileHeight, ceilDiv(columns, across*p.tileWidth)*p.tileWidth
	return ceilDiv(rows, p.height) * ceilDiv(columns, p.width)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// stretch returns at most length indices from start on, short of limit.
func stretch(start, length, limit int) span { return span{start, min(start+length, limit)} }

// Do makes one block.
func (p *product[T]) Do(task int, s *scratch) {
	across := ceilDiv(p.c.columns, p.width)
	rows, columns := stretch(task/across*p.height, p.height, p.c.rows), stretch(task%across*p.width, p.width, p.c.columns)
	for k, beta := 0, p.beta; k < p.a.columns; k, beta = k+blockDepth, 1 {
		depth := stretch(k, blockDepth, p.a.columns)
		a := p.a.part(rows, depth)
		if a.columns*a.across*p.size > farBytes && columns.len() > 2*p.tileWidth && a.rows >= p.lanes {
			a = packed(s, &s.left, a)
		}
		// The panel moves in place: copying a Matrix that has just been written stalls for as long as a thin tile takes.
		b := p.b.part(depth, columns)
		packs := b.across != 1 || b.rows*b.down*p.size > farBytes && b.down > p.tileWidth && a.rows >= manyTiles*tileHeight
		for j, all := 0, b.data; j < columns.len(); j += p.tileWidth {
			b.data, b.columns = all[j*b.across:], min(p.tileWidth, columns.len()-j)
			panel := &b
			if packs {
				panel = new(packed(s, &s.right, b))
			}
			p.tiles(s, &a, panel, beta, p.c.at(rows.start, columns.start+j))
		}
	}
}

// tiles makes the column of tiles that starts at c.
func (p *product[T]) tiles(s *scratch, a, b *Matrix[T], beta T, c *T) {
	args := &s.frame.Args
	args[argA], args[argADown], args[argAAcross] = address(&a.data[0]), uintptr(a.down*p.size), uintptr(a.across*p.size)
	args[argB], args[argBDown] = address(&b.data[0]), uintptr(b.down*p.size)
	args[argC], args[argCDown] = address(c), uintptr(p.c.down*p.size)
	args[argDepth], args[argAlpha], args[argBeta] = uintptr(b.rows), bitsOf(p.alpha), bitsOf(beta)
	for left := a.rows; left > 0; left -= tileHeight {
		p.product(min(left, tileHeight), b.columns, beta != 0).Call(&s.frame)
		args[argA] += tileHeight * args[argADown]
		args[argC] += tileHeight * args[argCDown]
	}
}

// byGonum serves where there is no vector code.
func (p *product[T]) byGonum() {
	tA, lda := p.a.layout()
	tB, ldb := p.b.layout()
	m, n, k := p.c.rows, p.c.columns, p.a.columns
	switch p := any(p).(type) {
	case *product[float32]:
		gonum.Implementation{}.Sgemm(tA, tB, m, n, k, p.alpha, p.a.data, lda, p.b.data, ldb, p.beta, p.c.data, p.c.down)
	case *product[float64]:
		gonum.Implementation{}.Dgemm(tA, tB, m, n, k, p.alpha, p.a.data, lda, p.b.data, ldb, p.beta, p.c.data, p.c.down)
	}
}

func (m Matrix[T]) layout() (_ blas.Transpose, stride int) {
	if m.rowMajor() {
		return blas.NoTrans, m.down
	}
	return blas.Trans, m.across
}
