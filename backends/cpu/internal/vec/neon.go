package vec

// neon is arm64's vector extension. It keeps a mask in a vector register, with every bit of a lane set or clear.
type neon struct{ b *Builder }

func newNEON(b *Builder) target { return neon{b} }

func (t neon) has(op opcode) bool { return t.form(op) != 0 }

// readsPool holds where the encoder has to copy the operand anyway.
func (neon) readsPool(op opcode, position int) bool {
	return op == opMove || isFused(op) && position == srcZ
}

func (neon) maskClass() class { return vector }

func (t neon) newEncoder() encoder {
	return &neonEncoder{neon: t, code: make([]uint32, 0, 2*len(t.b.body))}
}

func (t neon) loadBytes(a Addr, size int) Vec {
	v := t.b.newValue(vector)
	t.b.access(opLoadBytes, v, a, 0, 0).imm = int64(size)
	return Vec{v}
}

func (t neon) storeBytes(a Addr, size int, v Vec) {
	t.b.access(opStoreBytes, 0, a, v.id, 0).imm = int64(size)
}

// pickBytes returns the vector whose byte i is byte from(i) of v, or zero if there is no such byte.
func (t neon) pickBytes(v Vec, from func(i int) int) Vec {
	var picks constant
	for i := range neonBytes {
		picks[i] = byte(from(i))
	}
	return t.b.binary(opLookUp, v, t.b.intern(picks))
}

func (t neon) permute(indices, v Vec) Vec {
	runs := *t.b.constantOf(indices.id)
	return t.pickBytes(v, func(i int) int { return 4*int(runs[i&^3]) + i&3 })
}

func (t neon) boolsToMask(v Vec) Mask {
	spread := t.pickBytes(v, func(i int) int { return i / t.b.laneBytes })
	return t.b.compare(opShareBits, spread, spread)
}

func (t neon) widenBytes(v Vec) Vec {
	return t.b.And(t.pickBytes(v, func(i int) int { return i / t.b.laneBytes }), t.b.ConstInt(0xFF))
}

func (t neon) maskToBools(m Mask) Vec {
	return t.pickBytes(t.b.And(Vec(m), t.b.ConstInt(1)), func(i int) int { return i * t.b.laneBytes })
}

func (t neon) firstLanes(n int) Mask { return Mask(t.b.repeatByte(0xFF, n*t.b.laneBytes)) }

func (t neon) interleave(x, y Vec) (lo, hi Vec) {
	return t.b.binary(opZipLow, x, y), t.b.binary(opZipUpper, x, y)
}

func (t neon) upperHalf(v Vec, size int) Vec { return t.b.withImmediate(opRotateBytes, v, v, size) }

// keepingNaN needs no help: FMAX and FMIN pass on a NaN in either operand.
func (t neon) keepingNaN(op opcode, x, y Vec) Vec { return t.b.binary(op, x, y) }
