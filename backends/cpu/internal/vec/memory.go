package vec

// Load reads the first n lanes, from 1 to Lanes, and zeroes the rest. Like every
// method that takes a lane count, it never touches the bytes past those lanes.
func (b *Builder) Load(a Addr, n int) Vec { return b.target.loadBytes(a, b.count(n)*b.laneBytes) }

// LoadsPlainly reports whether loading n lanes is one instruction that needs no other vector register.
func (b *Builder) LoadsPlainly(n int) bool {
	return b.target.maskClass() == predicate || isPlainSize(n*b.laneBytes)
}

// Store writes the first n lanes of v.
func (b *Builder) Store(a Addr, n int, v Vec) { b.target.storeBytes(a, b.count(n)*b.laneBytes, v) }

// Splat reads one element into every lane.
func (b *Builder) Splat(a Addr) Vec { return b.read(opSplat, a, 0) }

// Gather reads n elements that lie strideBytes apart, and zeroes the other lanes.
func (b *Builder) Gather(a Addr, strideBytes, n int) Vec {
	if b.count(n) == 1 || strideBytes == b.laneBytes {
		return b.Load(a, n)
	}
	if strideBytes == -b.laneBytes {
		return b.reverse(b.Load(a.plus((n-1)*strideBytes), n), n)
	}
	// Loads and shuffles rival the gather instructions, and suit any stride.
	even := b.Gather(a, 2*strideBytes, (n+1)/2)
	odd := b.Gather(a.plus(strideBytes), 2*strideBytes, n/2)
	if n*b.laneBytes <= 16 {
		return b.binary(opZipLow, even, odd)
	}
	both, _ := b.Interleave(even, odd)
	return both
}

// Scatter writes the first n lanes of v, strideBytes apart.
func (b *Builder) Scatter(a Addr, strideBytes, n int, v Vec) {
	if b.count(n) == 1 || strideBytes == b.laneBytes {
		b.Store(a, n, v)
		return
	}
	half := largestPiece(n - 1)
	b.Scatter(a, strideBytes, half, v)
	b.Scatter(a.plus(half*strideBytes), strideBytes, n-half, b.target.upperHalf(v, half*b.laneBytes))
}

// LoadMask reads n Go bools into the first lanes of a mask, and clears the rest.
func (b *Builder) LoadMask(a Addr, n int) Mask {
	return b.target.boolsToMask(b.target.loadBytes(a, b.count(n)))
}

// StoreMask writes the first n lanes of m as Go bools.
func (b *Builder) StoreMask(a Addr, n int, m Mask) {
	b.target.storeBytes(a, b.count(n), b.target.maskToBools(m))
}

// SplatMask reads one Go bool into every lane.
func (b *Builder) SplatMask(a Addr) Mask { return b.target.boolsToMask(b.read(opSplatByte, a, 0)) }

// LoadFloat32 reads n float32s into float64 lanes, and zeroes the rest.
func (b *Builder) LoadFloat32(a Addr, n int) Vec {
	checkRange("lane size", b.laneBytes, 8, 8)
	return b.unary(opWiden, b.target.loadBytes(a, 4*b.count(n)))
}

// StoreFloat32 writes the first n float64 lanes of v, rounded to float32.
func (b *Builder) StoreFloat32(a Addr, n int, v Vec) {
	checkRange("lane size", b.laneBytes, 8, 8)
	b.target.storeBytes(a, 4*b.count(n), b.unary(opNarrow, v))
}

// LoadUint8 reads n bytes into integer lanes, and zeroes the rest.
func (b *Builder) LoadUint8(a Addr, n int) Vec {
	return b.target.widenBytes(b.target.loadBytes(a, b.count(n)))
}

// LoadInt32 reads n int32s into int64 lanes, and zeroes the rest.
func (b *Builder) LoadInt32(a Addr, n int) Vec {
	checkRange("lane size", b.laneBytes, 8, 8)
	return b.unary(opWidenInt, b.target.loadBytes(a, 4*b.count(n)))
}

// StoreInt32 writes the low halves of the first n int64 lanes of v.
func (b *Builder) StoreInt32(a Addr, n int, v Vec) {
	checkRange("lane size", b.laneBytes, 8, 8)
	lowHalves := b.constLanes(func(lane int) int64 { return int64(4*lane) | int64(4*lane+2)<<32 })
	b.target.storeBytes(a, 4*b.count(n), b.target.permute(lowHalves, v))
}

// SetByte writes the byte 1.
func (b *Builder) SetByte(a Addr) { b.access(opSetByte, 0, a, 0, 0) }

// Prefetch asks for the cache line at a, which need not be a valid address.
func (b *Builder) Prefetch(a Addr) { b.access(opPrefetch, 0, a, 0, 0) }

// PrefetchFar is like Prefetch, for a line that is not needed soon. It may stay out of the nearest cache.
func (b *Builder) PrefetchFar(a Addr) { b.access(opPrefetch, 0, a, 0, 0).imm = 1 }

func (b *Builder) read(op opcode, a Addr, mask id) Vec {
	v := b.newValue(vector)
	b.access(op, v, a, 0, mask)
	return Vec{v}
}

func (b *Builder) count(n int) int {
	checkRange("lane count", n, 1, b.Lanes())
	return n
}
