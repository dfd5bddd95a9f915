package vec

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func (e *x86Encoder) listing(t *testing.T) []string {
	e.bytes(0xC3) // ret
	instructions, _ := disassemble(t, e.b.isa, e.code)
	return instructions
}

func (m machine) encoder() *x86Encoder { return m.builder().target.newEncoder().(*x86Encoder) }

func (op opcode) isBetween(first, last opcode) bool { return first <= op && op <= last }

// sampleOperands returns operands that suit op, in high registers. A pointer is R9.
func sampleOperands(b *Builder, op opcode) (operands [operandCount]operand) {
	vectors := [operandCount]operand{}
	for i := range vectors {
		vectors[i] = operand{vector, int32(b.isa.Registers() - 1 - 5*i)}
	}
	masks := vectors
	if b.isa == AVX512 {
		masks = [operandCount]operand{{predicate, 1}, {predicate, 2}, {predicate, 3}, {predicate, 7}}
	}
	operands = vectors
	switch {
	case op.isBetween(opEqual, opUnordered) || op.isBetween(opEqualInt, opGreaterInt) || op == opOrdered || op == opNonzeroBytes:
		operands[dst] = masks[dst]
	case op.isBetween(opAndMask, opXorMask) || op == opTest || op.isBetween(opLoadPredicate, opStorePredicate):
		operands = masks
	}
	if op.isBetween(opLoad4, opExtract4) || op.isBetween(opSplat, opSplatByte) || op.isBetween(opLoadPredicate, opStorePredicate) {
		operands[srcX] = operand{general, 9}
	}
	switch {
	case op == opSelect || op.isBetween(opLoadMasked, opStoreBytesMasked) || op.isBetween(opMaxMasked, opMinMasked):
		operands[srcZ] = masks[srcZ]
	case !isFused(op):
		operands[srcZ] = operand{}
	}
	return operands
}

// Every form is encoded with the offset 0x40 and the immediate 1.
func TestEveryFormDisassembles(t *testing.T) {
	forEachMachine(t, x86ISAs, func(t *testing.T, m machine) {
		e := m.encoder()
		for op := range x86OpCount {
			if e.has(op) {
				in := instruction{op: op, offset: 0x40}
				if op.isBetween(opShiftLeft, opShiftRight) || op.isBetween(opInsert1, opExtract4) || op == opShiftBytes || op == opJoinHalves {
					in.imm = 1
				}
				e.encode(&in, sampleOperands(e.b, op))
			}
		}
		checkListing(t, m, e.listing(t))
	})
}

var generalNames = strings.Fields("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15")

func TestEveryRegisterAndOffset(t *testing.T) {
	forEachMachine(t, x86ISAs, func(t *testing.T, m machine) {
		e := m.encoder()
		var want []string
		expect := func(in instruction, operands [operandCount]operand, format string, args ...any) {
			e.encode(&in, operands)
			want = append(want, fmt.Sprintf(format, args...))
		}
		width := map[ISA]string{AVX2: "ymm", AVX512: "zmm"}[m.isa]
		count := int32(m.isa.Registers())
		for i := range count {
			x, y := (i+7)%count, (i+18)%count
			expect(instruction{op: opAdd}, [operandCount]operand{{vector, i}, {vector, x}, {vector, y}},
				"vaddp%s %s%d,%[2]s%[4]d,%[2]s%[5]d", map[int]string{4: "s", 8: "d"}[m.laneBytes], width, i, x, y)
		}
		for _, r := range e.registers(general) {
			p, other, name := operand{general, int32(r)}, operand{general, 14}, generalNames[r]
			assert.NotContains(t, []string{"rsp", "rbp", "r14", "r15"}, name)
			expect(instruction{op: opCountDown}, [operandCount]operand{p}, "dec %s", name)
			expect(instruction{op: opMove}, [operandCount]operand{p, other}, "mov %s,r14", name)
			expect(instruction{op: opAdvanceBy}, [operandCount]operand{other, p}, "add r14,%s", name)
			expect(instruction{op: opAdvance, imm: 127}, [operandCount]operand{p}, "add %s,0x7f", name)
			expect(instruction{op: opAdvance, imm: 128}, [operandCount]operand{p}, "add %s,0x80", name)
			expect(instruction{op: opSetInteger, imm: 5}, [operandCount]operand{p}, "mov %s,0x5", name)
			expect(instruction{op: opSetInteger, imm: 1 << 31}, [operandCount]operand{p}, "movabs %s,0x80000000", name)
			for _, offset := range []int32{0, 1, 127, 128, -128, -129, 64 * 127, 64 * 128, -64 * 128, -1 << 30} {
				at := fmt.Sprintf("PTR [%s%+#x]", name, offset)
				if offset == 0 && name != "r13" {
					at = fmt.Sprintf("PTR [%s]", name)
				}
				expect(instruction{op: opLoadPointer, offset: offset}, [operandCount]operand{p, p}, "mov %s,QWORD %s", name, at)
				expect(instruction{op: opSetByte, offset: offset}, [operandCount]operand{srcX: p}, "mov BYTE %s,0x1", at)
				expect(instruction{op: opPrefetch, offset: offset}, [operandCount]operand{srcX: p}, "prefetcht0 BYTE %s", at)
				expect(instruction{op: sized(opLoad4, 4, m.isa.VectorBytes()), offset: offset}, [operandCount]operand{{vector, 3}, p},
					"vmovups %s3,%sWORD %s", width, strings.ToUpper(width), at)
			}
		}
		assert.Equal(t, want, e.listing(t))
	})
}

func TestAVX512OffsetsAreCompressed(t *testing.T) {
	e := machine{AVX512, 4}.encoder()
	e.reload(operand{vector, 0}, 127*64)
	assert.Len(t, e.code, 7)
}

func TestPaddingIsNops(t *testing.T) {
	e := machine{AVX2, 4}.encoder()
	for size := range 20 {
		before := len(e.code)
		e.pad(size)
		assert.Len(t, e.code, before+size)
	}
	for _, text := range e.listing(t) {
		assert.Regexp(t, "^(nop|xchg ax,ax)", text)
	}
}
