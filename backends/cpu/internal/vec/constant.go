package vec

import (
	"encoding/binary"
	"math"
)

// A constant is the bytes of one vector, padded with zeros to the widest.
type constant [64]byte

// Const returns v, rounded to the lane's float type, in every lane. Like all
// constants, it lives in memory and holds no register between uses.
func (b *Builder) Const(v float64) Vec {
	if b.laneBytes == 4 {
		return b.ConstInt(int64(math.Float32bits(float32(v))))
	}
	return b.ConstInt(int64(math.Float64bits(v)))
}

// ConstInt returns v, truncated to the lane's integer type, in every lane.
func (b *Builder) ConstInt(v int64) Vec {
	c, ok := b.uniforms[uint64(v)]
	if !ok {
		c = b.constLanes(func(int) int64 { return v })
		b.uniforms[uint64(v)] = c
	}
	return c
}

// LaneIndex returns the integers 0, 1, 2 and so on.
func (b *Builder) LaneIndex() Vec {
	return b.constLanes(func(lane int) int64 { return int64(lane) })
}

func (b *Builder) constLanes(valueOf func(lane int) int64) Vec {
	var c constant
	for lane := range b.Lanes() {
		if v := valueOf(lane); b.laneBytes == 4 {
			binary.LittleEndian.PutUint32(c[4*lane:], uint32(v))
		} else {
			binary.LittleEndian.PutUint64(c[8*lane:], uint64(v))
		}
	}
	return b.intern(c)
}

// repeatByte returns a vector whose first n bytes are v, and whose others are zero.
func (b *Builder) repeatByte(v byte, n int) Vec {
	var c constant
	for i := range n {
		c[i] = v
	}
	return b.intern(c)
}

func (b *Builder) intern(c constant) Vec {
	v, ok := b.constants[c]
	if !ok {
		v = Vec{^id(len(b.pool))}
		b.pool = append(b.pool, c)
		b.constants[c] = v
	}
	return v
}

func (b *Builder) constantOf(v id) *constant { return &b.pool[^v] }

// neverNaN reports whether v is a constant with no NaN in it.
func (b *Builder) neverNaN(v Vec) bool {
	if v.id >= 0 {
		return false
	}
	c := b.constantOf(v.id)
	for i := 0; i < len(c); i += b.laneBytes {
		if b.laneBytes == 4 && math.IsNaN(float64(math.Float32frombits(binary.LittleEndian.Uint32(c[i:])))) ||
			b.laneBytes == 8 && math.IsNaN(math.Float64frombits(binary.LittleEndian.Uint64(c[i:]))) {
			return false
		}
	}
	return true
}
