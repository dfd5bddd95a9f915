package vec

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tapir/tapir/backends/cpu/internal/jit/guard"
)

// A scope holds the values that a random program can name, each with its twin in a
// plain Go model. All lanes are equal, so the model follows only one.
type scope struct {
	vecs, vars []twin[Vec, int32]
	masks      []twin[Mask, bool]
	ptrs       []twin[Ptr, int]
}

type twin[Virtual, Model any] struct {
	virtual Virtual
	model   *Model
}

// A randomProgram records integer code and, step for step, closures that do the same.
type randomProgram struct {
	*rand.Rand
	b      *Builder
	memory []int32
	budget int
}

func pick[T any](r *randomProgram, s []T) T { return s[r.IntN(len(s))] }

// remember adds a twin to a list of bounded length, and returns its model.
func remember[V, M any](r *randomProgram, list *[]twin[V, M], limit int, virtual V) *M {
	made := twin[V, M]{virtual, new(M)}
	if *list = slices.Clone(*list); len(*list) < limit {
		*list = append(*list, made)
	} else {
		(*list)[r.IntN(limit)] = made
	}
	return made.model
}

func (r *randomProgram) block(s *scope, depth, length int) func() {
	var steps []func()
	for ; length > 0 && r.budget > 0; length-- {
		r.budget--
		steps = append(steps, r.step(s, depth))
	}
	return func() {
		for _, step := range steps {
			step()
		}
	}
}

func (r *randomProgram) step(s *scope, depth int) func() {
	const maxVecs, maxVars, maxMasks, maxPtrs = 24, 12, 12, 25
	b, readable := r.b, slices.Concat(s.vecs, s.vars)
	x, y, v, m, p := pick(r, readable), pick(r, readable), pick(r, s.vars), pick(r, s.masks), pick(r, s.ptrs)
	size := b.LaneBytes()
	switch kind := r.IntN(14); {
	case kind == 0:
		sum := remember(r, &s.vecs, maxVecs, b.AddInt(b.MulInt(x.virtual, b.ConstInt(3)), y.virtual))
		return func() { *sum = *x.model*3 + *y.model }
	case kind <= 2:
		loaded := remember(r, &s.vecs, maxVecs, b.Splat(p.virtual.At(0)))
		return func() { *loaded = r.memory[*p.model] }
	case kind == 3:
		b.Store(p.virtual.At(0), 1, x.virtual)
		b.Advance(p.virtual, size)
		return func() { r.memory[*p.model] = *x.model; *p.model++ }
	case kind == 4:
		copied := remember(r, &s.ptrs, maxPtrs, b.Copy(p.virtual))
		return func() { *copied = *p.model }
	case kind == 5:
		fresh := remember(r, &s.vars, maxVars, b.Var(x.virtual))
		return func() { *fresh = *x.model }
	case kind == 6:
		b.Set(v.virtual, b.SubInt(x.virtual, v.virtual))
		return func() { *v.model = *x.model - *v.model }
	case kind == 7:
		b.Set(v.virtual, x.virtual)
		return func() { *v.model = *x.model }
	case kind == 8:
		bit := b.EqualInt(b.And(x.virtual, b.ConstInt(4)), b.ConstInt(0))
		mask := remember(r, &s.masks, maxMasks, b.XorMask(bit, m.virtual))
		return func() { *mask = *x.model&4 == 0 != *m.model }
	case kind == 9 || depth == 6 || kind > 11:
		chosen := remember(r, &s.vecs, maxVecs, b.Select(m.virtual, x.virtual, y.virtual))
		return func() { *chosen = map[bool]int32{true: *x.model, false: *y.model}[*m.model] }
	case kind == 10:
		var body func()
		n := 1 + r.IntN(3)
		b.Loop(n, func() { body = r.block(s, depth+1, 1+r.IntN(20)) }) // its values outlive it
		return func() {
			for range n {
				body()
			}
		}
	default:
		var body func()
		inner := *s
		b.IfAny(m.virtual, func() { body = r.block(&inner, depth+1, 1+r.IntN(20)) })
		return func() {
			if *m.model {
				body()
			}
		}
	}
}

func TestRandomProgramsMatchTheirModel(t *testing.T) {
	forEachType(t, testRandomPrograms[int32], testRandomPrograms[int64])
}

func testRandomPrograms[I integer](t *testing.T, m machine) {
	const cells = 1 << 14
	memory := guard.Copy(t, make([]I, cells))
	rapid.Check(t, func(t *rapid.T) {
		r := &randomProgram{
			Rand:   rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)),
			b:      m.builder(),
			budget: rapid.SampledFrom([]int{10, 50, 200, 400, 800}).Draw(t, "steps"),
		}
		r.memory = tabulate(cells, func(int) int32 { return r.Int32() })
		for i, x := range r.memory {
			memory[i] = I(x)
		}
		b, s := r.b, new(scope)
		for i := range 1 + r.IntN(25) {
			p := b.Arg(0)
			b.Advance(p, 100*i*m.laneBytes)
			*remember(r, &s.ptrs, 25, p) = 100 * i
			*remember(r, &s.vars, 12, b.Var(b.Splat(p.At(0)))) = r.memory[100*i]
		}
		*remember(r, &s.masks, 1, b.FirstLanes(b.Lanes())) = true

		r.block(s, 0, r.budget)()
		last := b.Arg(0)
		for i, v := range slices.Concat(s.vecs, s.vars) {
			b.Store(last.At((cells-1-i)*m.laneBytes), 1, v.virtual)
			r.memory[cells-1-i] = *v.model
		}
		load(t, b)(address(memory))
		for i, want := range r.memory {
			if int32(memory[i]) != want {
				t.Fatalf("cell %d is %d, want %d", i, int32(memory[i]), want)
			}
		}
	})
}

func TestTooManyLiveValuesIsAnError(t *testing.T) {
	b := NewBuilder(AVX512, 4)
	a := b.Arg(0).At(0)
	for _, v := range tabulate(200, func(int) Vec { return b.Splat(a) }) {
		b.Store(a, 1, v)
	}
	_, err := b.Finish()
	assert.ErrorContains(t, err, "a frame holds")
}

// recordTile records a matrix tile inside outer loops, with more pointers and a larger
// epilogue than the registers hold. The last column has tail lanes.
func recordTile(b *Builder, rows, columns, tail int) {
	size := b.Lanes() * b.LaneBytes()
	extras := tabulate(20, b.Arg)
	b.Loop(2, func() {
		left, right := b.Arg(20), b.Arg(21)
		sums := tabulate(rows*columns, func(int) Vec { return b.Var(b.Const(0)) })
		b.Loop(3, func() {
			x, y := b.Copy(left), b.Copy(right)
			b.Loop(100, func() {
				loaded := tabulate(columns-1, func(j int) Vec { return b.Load(y.At(j*size), b.Lanes()) })
				loaded = append(loaded, b.Load(y.At((columns-1)*size), tail))
				for i := range rows {
					splat := b.Splat(x.At(i * b.LaneBytes()))
					for j, v := range loaded {
						b.Accumulate(sums[i*columns+j], splat, v)
					}
				}
				b.Advance(x, rows*b.LaneBytes())
				b.Advance(y, columns*size)
			})
			b.Advance(left, 4096)
		})
		for _, sum := range sums {
			for _, v := range tabulate(8, func(i int) Vec { return b.Splat(extras[i].At(0)) }) {
				sum = b.Max(sum, v)
			}
			b.Store(extras[0].At(0), tail, sum)
		}
		for _, p := range extras {
			b.Prefetch(p.At(0))
			b.Advance(p, size)
		}
	})
}

// firstLoop counts the mnemonics in the first loop to end, which must be aligned.
func firstLoop(t *testing.T, b *Builder) map[string]int {
	code, err := b.Finish()
	require.NoError(t, err)
	instructions, offsets := disassemble(t, AVX512, code)
	end := slices.IndexFunc(instructions, func(s string) bool { return strings.HasPrefix(s, "jne") })
	head := strings.TrimPrefix(instructions[end], "jne 0x")
	assert.Regexp(t, "[048c]0$", head)
	counts := map[string]int{}
	for _, text := range instructions[slices.Index(offsets, head) : end+1] {
		counts[strings.Fields(text)[0]]++
	}
	return counts
}

func TestMatrixTilesHaveCleanInnerLoops(t *testing.T) {
	for _, c := range []struct {
		isa                 ISA
		rows, columns, tail int
	}{{AVX2, 6, 2, 8}, {AVX2, 4, 3, 8}, {AVX512, 14, 2, 16}, {AVX512, 6, 4, 5}, {AVX512, 7, 3, 13}, {AVX512, 9, 3, 16}, {AVX512, 30, 1, 3}} {
		b := NewBuilder(c.isa, 4)
		recordTile(b, c.rows, c.columns, c.tail)
		assert.Equal(t, map[string]int{
			"vmovups": c.columns, "vbroadcastss": c.rows, "vfmadd231ps": c.rows * c.columns, "add": 2, "dec": 1, "jne": 1,
		}, firstLoop(t, b), "%+v", c)
	}
}

func TestSimpleLoopsHaveNoExtraInstructions(t *testing.T) {
	b := NewBuilder(AVX512, 4)
	p, sum := b.Arg(0), b.Var(b.Const(0))
	b.Loop(100, func() {
		x := b.Load(p.At(0), 16)
		b.Sqrt(x) // unused
		b.Set(sum, b.Add(sum, b.Max(b.MulAdd(x, x, b.Const(3)), b.Const(0))))
		b.Advance(p, 64)
		b.Advance(p, 0)
		b.Loop(0, func() { t.Error("the body of an empty loop was recorded") })
	})
	b.Store(p.At(0), 16, sum)
	assert.Equal(t, map[string]int{
		"vmovups": 1, "vfmadd213ps": 1, "vxorps": 1, "vmaxps": 1, "vaddps": 1, "add": 1, "dec": 1, "jne": 1,
	}, firstLoop(t, b))
}

func BenchmarkGenerateTile(b *testing.B) {
	var instructions int
	for b.Loop() {
		builder := NewBuilder(AVX512, 4)
		recordTile(builder, 14, 2, 16)
		_, err := builder.Finish()
		require.NoError(b, err)
		instructions += len(builder.body)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(instructions), "ns/instruction")
}
