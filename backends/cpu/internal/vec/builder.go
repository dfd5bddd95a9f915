package vec

import (
	"fmt"
	"slices"

	"github.com/tapir/tapir/internal/pool"
)

// A Ptr names a register that holds an address.
type Ptr struct{ id id }

// A Vec names a vector of untyped bits.
type Vec struct{ id id }

// A Mask names one truth value for each lane.
type Mask struct{ id id }

// A Builder records one kernel.
type Builder struct {
	isa       ISA
	laneBytes int
	target    target

	values   []value
	prologue []instruction // runs first, wherever it was recorded
	body     []instruction
	frame    id
	loops    int // how many have been started

	pool      []constant
	constants map[constant]Vec
	uniforms  map[uint64]Vec // the constants with equal lanes, found faster
}

// finished holds builders for their memory, which takes longer to get than a kernel takes to build.
var finished pool.Pool[Builder]

// NewBuilder starts a kernel whose lanes are float32 or int32 if laneBytes is 4,
// and float64 or int64 if it is 8. The processor need not support isa.
func NewBuilder(isa ISA, laneBytes int) *Builder {
	if isa == None || laneBytes != 4 && laneBytes != 8 {
		panic(fmt.Sprintf("vec: no builder for instruction set %v with %d-byte lanes", isa, laneBytes))
	}
	b := finished.Get()
	*b = Builder{
		isa:       isa,
		laneBytes: laneBytes,
		values:    append(b.values[:0], value{}),
		body:      b.body[:0],
		constants: map[constant]Vec{},
		uniforms:  map[uint64]Vec{},
	}
	b.target = isas[isa].newTarget(b)
	b.frame = b.defineFirst(general, opEnter, 0)
	return b
}

// Lanes returns the number of lanes in a vector.
func (b *Builder) Lanes() int { return b.isa.VectorBytes() / b.laneBytes }

// Registers returns the number of vector registers.
func (b *Builder) Registers() int { return b.isa.Registers() }

// LaneBytes returns the size of a lane.
func (b *Builder) LaneBytes() int { return b.laneBytes }

// Finish returns position-independent code, followed by its constants, for
// jit.Load. It fails only if more values are live than a jit.Frame can hold.
// The builder must not be used again.
func (b *Builder) Finish() ([]byte, error) {
	defer finished.Put(b)
	b.body = append(slices.Insert(b.body, 0, b.prologue...), instruction{op: opReturn})
	code, values := b.body, b.values
	findUses(code, values)
	findLiveRanges(code, values)
	out := b.target.newEncoder()
	if err := allocate(code, values, b.isa.VectorBytes(), out); err != nil {
		return nil, err
	}
	return out.finish(b.pool), nil
}

// Var returns a fresh register that starts as init and that Set and Accumulate
// may change, to carry a value round a Loop or out of an IfAny.
func (b *Builder) Var(init Vec) Vec {
	v := b.newValue(vector)
	b.values[v].mutable = true
	b.move(v, init.id)
	return Vec{v}
}

// Set copies src to dst, which must come from Var.
func (b *Builder) Set(dst, src Vec) { b.move(b.variable(dst), src.id) }

func (b *Builder) variable(v Vec) id {
	if v.id <= 0 || !b.values[v.id].mutable {
		panic("vec: only a Vec made by Var can be changed")
	}
	return v.id
}

func (b *Builder) move(to, from id) {
	if from < 0 && *b.constantOf(from) == (constant{}) {
		b.emit(opZero, to, 0, 0, 0)
		return
	}
	b.emit(opMove, to, from, 0, 0)
}

func (b *Builder) newValue(c class) id {
	b.values = append(b.values, value{class: c})
	return id(len(b.values) - 1)
}

// emit records an instruction, first loading the constants that it cannot read from
// memory. The result is valid until the next call.
func (b *Builder) emit(op opcode, result, x, y, z id) *instruction {
	operands := [operandCount]id{result, x, y, z}
	readsPool := false
	for i := srcZ; i >= srcX; i-- {
		switch {
		case operands[i] >= 0:
		case !readsPool && b.target.readsPool(op, i):
			readsPool = true
		default:
			loaded := b.newValue(vector)
			b.move(loaded, operands[i])
			operands[i] = loaded
		}
	}
	b.body = append(b.body, instruction{op: op, operands: operands})
	return &b.body[len(b.body)-1]
}

// define records an instruction whose result is a new value.
func (b *Builder) define(c class, op opcode, x, y, z id) id {
	result := b.newValue(c)
	b.emit(op, result, x, y, z)
	return result
}

// defineFirst is like define, but the value is made once, on entry.
func (b *Builder) defineFirst(c class, op opcode, x id) id {
	result := b.newValue(c)
	b.prologue = append(b.prologue, instruction{op: op, operands: [operandCount]id{result, x}})
	return result
}

func (b *Builder) unary(op opcode, x Vec) Vec { return b.binary(op, x, Vec{}) }

func (b *Builder) binary(op opcode, x, y Vec) Vec { return b.ternary(op, x, y, Vec{}) }

func (b *Builder) ternary(op opcode, x, y, z Vec) Vec {
	return Vec{b.define(vector, op, x.id, y.id, z.id)}
}

// commutative is like binary, but puts a constant second, where it needs no register.
func (b *Builder) commutative(op opcode, x, y Vec) Vec {
	if x.id < 0 {
		x, y = y, x
	}
	return b.binary(op, x, y)
}

func (b *Builder) withImmediate(op opcode, x, y Vec, imm int) Vec {
	result := b.newValue(vector)
	b.emit(op, result, x.id, y.id, 0).imm = int64(imm)
	return Vec{result}
}

func checkRange(what string, n, lowest, highest int) {
	if n < lowest || n > highest {
		panic(fmt.Sprintf("vec: %s %d is outside %d..%d", what, n, lowest, highest))
	}
}
