package vec

import "github.com/tapir/tapir/backends/cpu/internal/jit"

// An Addr is a pointer plus any number of bytes.
type Addr struct {
	Ptr    Ptr
	Offset int
}

// At returns the address offset bytes after p.
func (p Ptr) At(offset int) Addr { return Addr{p, offset} }

func (a Addr) plus(bytes int) Addr { return Addr{a.Ptr, a.Offset + bytes} }

// Arg returns a fresh pointer that holds Args[i] of the kernel's jit.Frame.
func (b *Builder) Arg(i int) Ptr {
	checkRange("argument", i, 0, jit.MaxArgs-1)
	return b.LoadPointer(Ptr{b.frame}.At(8 * i))
}

// LoadPointer returns a fresh pointer that holds the 8 bytes at a.
func (b *Builder) LoadPointer(a Addr) Ptr {
	p := b.newValue(general)
	b.access(opLoadPointer, p, a, 0, 0)
	return Ptr{p}
}

// SplatArg returns Args[i] as an integer in every lane.
func (b *Builder) SplatArg(i int) Vec {
	checkRange("argument", i, 0, jit.MaxArgs-1)
	return b.Splat(Ptr{b.frame}.At(8 * i))
}

// Copy returns a fresh pointer that holds what p holds now.
func (b *Builder) Copy(p Ptr) Ptr { return Ptr{b.define(general, opMove, p.id, 0, 0)} }

// Advance moves p by any number of bytes.
func (b *Builder) Advance(p Ptr, bytes int) {
	if bytes == 0 {
		return
	}
	b.values[p.id].mutable = true
	if fitsInt32(bytes) {
		b.emit(opAdvance, p.id, 0, 0, 0).imm = int64(bytes)
	} else {
		b.emit(opAdvanceBy, p.id, b.integer(bytes), 0, 0)
	}
}

// AdvanceBy moves p by a number of bytes that came from Arg or LoadPointer.
func (b *Builder) AdvanceBy(p, bytes Ptr) {
	b.values[p.id].mutable = true
	b.emit(opAdvanceBy, p.id, bytes.id, 0, 0)
}

func (b *Builder) integer(n int) id {
	v := b.newValue(general)
	b.emit(opSetInteger, v, 0, 0, 0).imm = int64(n)
	return v
}

// access records an instruction that touches memory at a.
func (b *Builder) access(op opcode, result id, a Addr, y, z id) *instruction {
	if !fitsInt32(a.Offset) {
		near := b.Copy(a.Ptr)
		b.Advance(near, a.Offset)
		a = near.At(0)
	}
	in := b.emit(op, result, a.Ptr.id, y, z)
	in.offset = int32(a.Offset)
	return in
}

func fitsInt32(n int) bool { return n == int(int32(n)) }
