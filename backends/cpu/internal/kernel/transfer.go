package kernel

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

// load returns n elements of an access, from the cursor on along the last axis.
func (g *generator) load(access, n int) value {
	at, d, stride := g.address(access), g.Accesses[access].Buffer.DType, g.stride(access, g.last)
	switch {
	case g.Accesses[access].Buffer.Role == loop.Counter:
		return vector(g.counted(access))
	case d == backends.Bool && stride == 0:
		return mask(g.SplatMask(at))
	case d == backends.Bool:
		return mask(g.LoadMask(at, n))
	case d.Size() < g.LaneBytes():
		return vector(g.loadNarrow(at, d, stride, n))
	case stride == 0:
		return vector(g.Splat(at))
	}
	return vector(g.Gather(at, stride, n))
}

// loadNarrow widens elements that are contiguous or else all the same.
func (g *generator) loadNarrow(at vec.Addr, d backends.DType, stride, n int) vec.Vec {
	load := g.LoadInt32
	switch d {
	case backends.Float32:
		load = g.LoadFloat32
	case backends.Float16:
		load = g.LoadFloat16
	case backends.BFloat16:
		load = g.LoadBFloat16
	case backends.Uint8:
		load = g.LoadUint8
	}
	if stride != 0 {
		return load(at, n)
	}
	v := load(at, 1)
	for width := 1; width < g.lanes; width *= 2 {
		v, _ = g.Interleave(v, v)
	}
	return v
}

func (g *generator) store(access, n int, v value) {
	at, d := g.address(access), g.Accesses[access].Buffer.DType
	switch {
	case d == backends.Bool:
		g.StoreMask(at, n, v.mask)
	case d.Size() == g.LaneBytes():
		g.Scatter(at, g.stride(access, g.last), n, v.vec)
	case d == backends.Float16:
		g.StoreFloat16(at, n, v.vec)
	case d == backends.BFloat16:
		g.StoreBFloat16(at, n, v.vec)
	case d.IsFloat():
		g.StoreFloat32(at, n, v.vec)
	default:
		g.StoreInt32(at, n, v.vec)
	}
}

// storeAll writes whole vectors, one after another.
func (g *generator) storeAll(at vec.Addr, vs []vec.Vec) {
	for i, v := range vs {
		g.Store(at.Ptr.At(at.Offset+i*g.vectorBytes()), g.Lanes(), v)
	}
}
