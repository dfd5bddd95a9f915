package vec

// FirstLanes returns the mask of the first n lanes, for n from 0 to Lanes.
func (b *Builder) FirstLanes(n int) Mask {
	checkRange("lane count", n, 0, b.Lanes())
	return b.target.firstLanes(n)
}

// AndMask reports where both x and y are set.
func (b *Builder) AndMask(x, y Mask) Mask { return b.maskOf(opAndMask, x.id, y.id) }

// OrMask reports where x or y is set.
func (b *Builder) OrMask(x, y Mask) Mask { return b.maskOf(opOrMask, x.id, y.id) }

// XorMask reports where x and y differ.
func (b *Builder) XorMask(x, y Mask) Mask { return b.maskOf(opXorMask, x.id, y.id) }

// NotMask reports where m is not set.
func (b *Builder) NotMask(m Mask) Mask { return b.XorMask(m, b.FirstLanes(b.Lanes())) }

// AllSet returns a fresh mask with every lane set, which Narrow may change.
func (b *Builder) AllSet() Mask {
	all := b.FirstLanes(b.Lanes())
	m := b.OrMask(all, all) // AVX-512's masks have no move
	b.values[m.id].mutable = true
	return m
}

// Narrow clears the lanes of all, which must come from AllSet, that m does not have.
func (b *Builder) Narrow(all, m Mask) { b.emit(opAndMask, b.variable(Vec(all)), all.id, m.id, 0) }

// Select returns ifTrue where m is set, and ifFalse elsewhere.
func (b *Builder) Select(m Mask, ifTrue, ifFalse Vec) Vec {
	return Vec{b.define(vector, opSelect, ifFalse.id, ifTrue.id, m.id)}
}

func (b *Builder) compare(op opcode, x, y Vec) Mask { return b.maskOf(op, x.id, y.id) }

func (b *Builder) maskOf(op opcode, x, y id) Mask {
	return Mask{b.define(b.target.maskClass(), op, x, y, 0)}
}
