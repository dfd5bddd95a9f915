package vec

import (
	"encoding/binary"
	"math"
)

// This file lays out the bytes of x86 instructions: prefixes, ModRM and displacements.

const rex, rexW = 0x40, 0x48

func (e *x86Encoder) bytes(b ...byte) { e.code = append(e.code, b...) }

func (e *x86Encoder) int32(n int32) { e.code = binary.LittleEndian.AppendUint32(e.code, uint32(n)) }

func bit(n int32, position int) byte { return byte(n >> position & 1) }

func fitsInt8(n int32) bool { return n == int32(int8(n)) }

func modRM(mod byte, reg, rm int32) byte { return mod<<6 | byte(reg&7)<<3 | byte(rm&7) }

// onRegister writes a 64-bit instruction. reg is a register or the opcode's extension.
func (e *x86Encoder) onRegister(code byte, reg int32, rm operand) {
	e.bytes(rexW|bit(reg, 3)<<2|bit(rm.index, 3), code, modRM(3, reg, rm.index))
}

func (e *x86Encoder) onMemory(prefix byte, reg int32, base operand, offset int32, code ...byte) {
	if prefix |= bit(reg, 3)<<2 | bit(base.index, 3); prefix != rex {
		e.bytes(prefix)
	}
	e.bytes(code...)
	e.address(reg, base, offset, 1)
}

// withInteger writes the arithmetic instruction that digit selects.
func (e *x86Encoder) withInteger(digit int32, register operand, n int32) {
	if fitsInt8(n) {
		e.onRegister(0x83, digit, register)
		e.bytes(byte(n))
	} else {
		e.onRegister(0x81, digit, register)
		e.int32(n)
	}
}

func (e *x86Encoder) setInteger(register operand, n int64) {
	if math.MinInt32 <= n && n <= math.MaxInt32 {
		e.onRegister(0xC7, 0, register)
		e.int32(int32(n))
	} else {
		e.bytes(rexW|bit(register.index, 3), 0xB8|byte(register.index&7))
		e.code = binary.LittleEndian.AppendUint64(e.code, uint64(n))
	}
}

// address writes base+offset. A one-byte displacement counts in units of scale bytes.
func (e *x86Encoder) address(reg int32, base operand, offset, scale int32) {
	const needsSIB, needsOffset = 4, 5 // R12 and R13
	var mod byte
	switch {
	case offset == 0 && base.index&7 != needsOffset:
	case offset&(scale-1) == 0 && fitsInt8(offset/scale):
		mod = 1
	default:
		mod = 2
	}
	e.bytes(modRM(mod, reg, base.index))
	if base.index&7 == needsSIB {
		e.bytes(0x24)
	}
	switch mod {
	case 1:
		e.bytes(byte(offset / scale))
	case 2:
		e.int32(offset)
	}
}

// vectorInstruction writes a VEX or EVEX instruction. A general rm is a base address.
func (e *x86Encoder) vectorInstruction(enc encoding, reg, vvvv, rm, mask operand, offset int32) {
	r, b := reg.index|int32(enc>>digitShift&7), rm.index
	if rm.class == pooled {
		b = 0
	}
	scale := int32(1)
	if e.b.isa == AVX512 && enc&vex == 0 {
		scale = e.evexPrefix(enc, r, vvvv.index, b, mask.index)
	} else {
		e.vexPrefix(enc, r, vvvv.index, b)
	}
	e.bytes(byte(enc))

	switch rm.class {
	case general:
		e.address(r, rm, offset, scale)
	case pooled:
		e.bytes(modRM(0, r, 5), 0, 0, 0, 0) // relative to RIP
	default:
		e.bytes(modRM(3, r, b))
	}
	end := len(e.code)
	switch {
	case enc&imm8 != 0:
		e.bytes(byte(enc >> immShift))
	case enc&is4 != 0:
		e.bytes(byte(mask.index) << 4)
	}
	if rm.class == pooled {
		e.references = append(e.references, poolReference{end - 4, len(e.code), rm.index})
	}
}

func (enc encoding) prefix() byte { return byte(enc >> prefixShift & 3) }

func (enc encoding) space() byte { return byte(enc >> spaceShift & 3) }

// length returns 0, 1 or 2 for vectors of 16, 32 or 64 bytes.
func (enc encoding) length(widest byte) byte { return min(byte(enc>>lengthShift&3)-1, widest) }

func (enc encoding) flag(f encoding) byte {
	if enc&f != 0 {
		return 1
	}
	return 0
}

func (e *x86Encoder) vexPrefix(enc encoding, reg, vvvv, rm int32) {
	last := enc.flag(w1)<<7 | byte(^vvvv&15)<<3 | enc.length(1)<<2 | enc.prefix()
	if enc&w1 == 0 && enc&m0F3A == m0F && rm < 8 {
		e.bytes(0xC5, bit(^reg, 3)<<7|last)
	} else {
		e.bytes(0xC4, bit(^reg, 3)<<7|1<<6|bit(^rm, 3)<<5|enc.space(), last)
	}
}

// evexPrefix returns the size of the instruction's memory operand.
func (e *x86Encoder) evexPrefix(enc encoding, reg, vvvv, rm, mask int32) int32 {
	length := enc.length(2)
	e.bytes(0x62,
		bit(^reg, 3)<<7|bit(^rm, 4)<<6|bit(^rm, 3)<<5|bit(^reg, 4)<<4|enc.space(),
		enc.flag(w1|evexW1)<<7|byte(^vvvv&15)<<3|1<<2|enc.prefix(),
		enc.flag(zeroing)<<7|length<<5|bit(^vvvv, 4)<<3|byte(mask))
	if size := int32(enc >> memoryShift & 0xFF); size != 0 {
		return size
	}
	return 16 << length
}

// nops holds the recommended no-op of each length.
var nops = [...][]byte{
	1: {0x90},
	2: {0x66, 0x90},
	3: {0x0F, 0x1F, 0x00},
	4: {0x0F, 0x1F, 0x40, 0},
	5: {0x0F, 0x1F, 0x44, 0, 0},
	6: {0x66, 0x0F, 0x1F, 0x44, 0, 0},
	7: {0x0F, 0x1F, 0x80, 0, 0, 0, 0},
	8: {0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0},
}

func (e *x86Encoder) pad(size int) {
	for ; size > 0; size -= len(nops) - 1 {
		e.bytes(nops[min(size, len(nops)-1)]...)
	}
}
