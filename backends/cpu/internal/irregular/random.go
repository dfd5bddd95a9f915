package irregular

import (
	"fmt"
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/fuse"
)

// drawnAtOnce is how many numbers a turn of the generated loop makes. Those that are left over are made in Go.
const drawnAtOnce = 32

func random[T number](isa vec.ISA, s *fuse.Step) (_ Kernel, err error) {
	const key, result = 0, 1
	n, d := s.Node.Len(), s.Node.DType
	var draws *kernel.Kernel
	if isa != vec.None && n >= drawnAtOnce {
		if draws, err = kernel.Build(isa, 8, fmt.Sprint("random ", d), func(b *vec.Builder) { emitRandom(b, d) }); err != nil {
			return Kernel{}, err
		}
	}
	uniform := backends.UniformOf(d)
	return Kernel{ceilDiv(n, taskLen), func(task int, args *Args, scratch *Scratch) {
		first, done := task*taskLen, 0
		key := kernel.Elements[uint64](args.Memory[key])[args.Start[key]]
		out := kernel.Elements[T](args.Memory[result])[args.Start[result]:][first:min(first+taskLen, n)]
		if turns := len(out) / drawnAtOnce; draws != nil && turns > 0 {
			scratch.call(draws, [MaxOperands][]byte{args.Memory[result]}, places{(args.Start[result] + first) * d.Size(), int(backends.Skip(key, uint64(first))), turns})
			done = turns * drawnAtOnce
		}
		for i := done; i < len(out); i++ {
			out[i] = T(uniform.At(key, first+i))
		}
	}}, nil
}

// emitRandom emits [backends.Uniform.At] on vectors. The arguments are the result, the key, and the number of turns.
func emitRandom(b *vec.Builder, d backends.DType) {
	word := func(w uint64) vec.Vec { return b.ConstInt(int64(w)) }
	skipped := func(n int) vec.Vec { return word(backends.Skip(0, uint64(n))) }
	out, bits := b.Arg(0), backends.UniformOf(d).Bits()
	state := b.Var(b.AddInt(b.SplatArg(1), b.MulInt(b.LaneIndex(), skipped(1))))
	b.LoopArg(2, func() {
		b.Together(drawnAtOnce/b.Lanes(), func(i int) {
			z := b.AddInt(state, skipped(i*b.Lanes()+1))
			z = b.MulInt(b.Xor(z, b.ShiftRight(z, 30)), word(0xbf58476d1ce4e5b9))
			z = b.MulInt(b.Xor(z, b.ShiftRight(z, 27)), word(0x94d049bb133111eb))
			z = b.ShiftRight(b.Xor(z, b.ShiftRight(z, 31)), 64-bits)
			v, at := b.Mul(b.IntToFloat(z), b.Const(math.Ldexp(1, -bits))), out.At(i*b.Lanes()*d.Size())
			if d == backends.Float32 {
				b.StoreFloat32(at, b.Lanes(), v)
			} else {
				b.Store(at, b.Lanes(), v)
			}
		})
		b.Set(state, b.AddInt(state, skipped(drawnAtOnce)))
		b.Advance(out, drawnAtOnce*d.Size())
	})
}
