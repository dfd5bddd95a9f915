package vec

import (
	"fmt"
	"math"
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/jit"
)

const (
	inMemory     = -1
	maxRegisters = 32
	scalarBytes  = 8
)

// owners says which value was last put in each register. A register whose owner's
// live range has ended is free.
type owners [registerClasses][maxRegisters]id

// An allocator assigns registers in one linear scan. When they run out, it spills
// the value whose next use is furthest away, and reloads it at that use; so a value
// can have a register in a hot loop and lose it afterwards.
type allocator struct {
	code     []instruction
	values   []value
	pressure [][registerClasses]int32
	out      encoder

	pos       int32
	registers [registerClasses][]int8
	owners    owners
	regions   []region  // the open ones, outermost first
	heat      []float32 // by value; zero outside prepareLoop

	// The owners of the spill slots. Scalars fill the area upward, vectors downward.
	scalarSlots, vectorSlots []id
	vectorBytes              int
}

// allocate feeds out with the code, on machine registers.
func allocate(code []instruction, values []value, vectorBytes int, out encoder) error {
	a := &allocator{
		code:        code,
		values:      values,
		pressure:    pressureChanges(code, values),
		out:         out,
		heat:        make([]float32, len(values)),
		vectorBytes: vectorBytes,
	}
	for c := range registerClasses {
		a.registers[c] = out.registers(c)
	}
	for a.pos = range int32(len(code)) {
		in := &code[a.pos]
		switch in.op {
		case opNothing:
			continue
		case opLoop:
			a.prepareLoop(in.offset)
			a.enterRegion()
		case opIf:
			a.enterRegion()
		case opEndLoop, opEndIf:
			a.leaveRegion()
		}
		out.encode(in, a.assign(in))
	}
	if need := len(a.scalarSlots)*scalarBytes + len(a.vectorSlots)*vectorBytes; need > jit.SpillBytes {
		return fmt.Errorf("vec: the kernel spills %d bytes, but a frame holds %d", need, jit.SpillBytes)
	}
	return nil
}

// assign brings an instruction's operands into registers.
func (a *allocator) assign(in *instruction) (operands [operandCount]operand) {
	for i := srcZ; i >= dst; i-- {
		v := in.operands[i]
		switch {
		case v == 0:
			continue
		case v < 0:
			operands[i] = operand{pooled, int32(^v)}
			continue
		case a.values[v].start == a.pos:
			a.place(v, a.resultRegister(in))
		case a.values[v].register == inMemory:
			a.reload(v, a.freeRegister(a.values[v].class))
		}
		operands[i] = a.values[v].operand()
	}
	for i, v := range in.operands {
		if v > 0 {
			a.values[v].next = in.next[i]
		}
	}
	a.values[in.operands[dst]].saved = false
	return operands
}

func (v *value) operand() operand { return operand{v.class, int32(v.register)} }

func (a *allocator) live(v id) bool { return a.values[v].end >= a.pos }

// resultRegister prefers the register of a source that dies here, which saves a move
// where the machine overwrites a source.
func (a *allocator) resultRegister(in *instruction) int8 {
	c := a.values[in.operands[dst]].class
	for _, v := range in.operands[srcX:] {
		if v > 0 && a.values[v].class == c && a.values[v].end == a.pos {
			return a.values[v].register
		}
	}
	return a.freeRegister(c)
}

// freeRegister finds a register of class c, by eviction if it must.
func (a *allocator) freeRegister(c class) int8 {
	for _, r := range a.registers[c] {
		if !a.live(a.owners[c][r]) {
			return r
		}
	}
	victim, furthest := int8(0), int32(-1)
	for _, r := range a.registers[c] {
		if distance := a.distance(a.owners[c][r]); distance > furthest {
			victim, furthest = r, distance
		}
	}
	a.evict(a.owners[c][victim])
	return victim
}

// distance says how long v can do without its register.
func (a *allocator) distance(v id) int32 {
	switch value := &a.values[v]; {
	case value.next == a.pos:
		return 0
	case a.isVisitor(v):
		return math.MaxInt32
	case value.next == 0: // needed by the next iteration
		return value.end - a.pos
	default:
		return value.next - a.pos
	}
}

func (a *allocator) place(v id, register int8) {
	a.values[v].register = register
	a.owners[a.values[v].class][register] = v
}

func (a *allocator) reload(v id, register int8) {
	a.place(v, register)
	a.out.reload(a.values[v].operand(), a.slotOffset(v))
}

func (a *allocator) evict(v id) {
	value := &a.values[v]
	if !value.saved {
		a.out.spill(value.operand(), a.slotOffset(v))
	}
	a.owners[value.class][value.register] = 0
	value.register, value.saved = inMemory, true
}

// slotOffset returns where in the spill area v is kept.
func (a *allocator) slotOffset(v id) int32 {
	if a.values[v].class == vector {
		return jit.SpillBytes - a.slot(v, &a.vectorSlots)*int32(a.vectorBytes)
	}
	return (a.slot(v, &a.scalarSlots) - 1) * scalarBytes
}

func (a *allocator) slot(v id, slots *[]id) int32 {
	if a.values[v].slot == 0 {
		i := slices.IndexFunc(*slots, func(owner id) bool { return !a.live(owner) })
		if i < 0 {
			i, *slots = len(*slots), append(*slots, 0)
		}
		(*slots)[i], a.values[v].slot = v, int32(i+1)
	}
	return a.values[v].slot
}
