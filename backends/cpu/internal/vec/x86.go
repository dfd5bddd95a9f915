package vec

import "math/bits"

// x86 is what the AVX2 and AVX-512 targets share.
type x86 struct {
	b     *Builder
	forms *formTable
}

func (t x86) encoding(op opcode) encoding {
	if t.b.laneBytes == 4 {
		return t.forms[op].narrow
	}
	return t.forms[op].wide
}

func (t x86) has(op opcode) bool { return t.encoding(op) != 0 }

func (t x86) readsPool(op opcode, position int) bool {
	return isFused(op) || int(t.forms[op].layout.rm) == position && t.encoding(op)&noMemory == 0
}

func (t x86) newEncoder() encoder {
	return &x86Encoder{x86: t, code: make([]byte, 0, 8*len(t.b.body)+len(constant{})*(len(t.b.pool)+2))}
}

func (t x86) permute(indices, v Vec) Vec { return t.b.binary(opPermute, indices, v) }

func (t x86) upperHalf(v Vec, size int) Vec {
	switch size {
	case 32:
		return t.b.unary(opUpper32, v)
	case 16:
		return t.b.unary(opUpper16, v)
	default:
		return t.b.withImmediate(opShiftBytes, v, Vec{}, size)
	}
}

func (t x86) widenBytes(v Vec) Vec { return t.b.unary(opWidenBytes, v) }

// isPlainSize reports whether one unmasked instruction moves size bytes.
func isPlainSize(size int) bool { return size >= 4 && size&(size-1) == 0 }

// sized picks from a run of opcodes for doubling sizes, in which first is for firstSize.
func sized(first opcode, firstSize, size int) opcode {
	return first + opcode(bits.TrailingZeros(uint(size/firstSize)))
}
