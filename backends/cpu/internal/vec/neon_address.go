package vec

// This file fits numbers and addresses into arm64's short fields.

const maxImmediate = 1<<12 - 1

func (e *neonEncoder) setInteger(register int32, n int64) {
	word, background := uint32(armMOVZ), uint16(0)
	if n < 0 {
		word, background = armMOVN, 0xFFFF
	}
	e.put(word, register, int32(uint16(n)^background), 0)
	for part := uint32(1); part < 4; part++ {
		if piece := uint16(n >> (16 * part)); piece != background {
			e.put(armMOVK|part<<21, register, int32(piece), 0)
		}
	}
}

// addInteger sets a register to base + n, for n other than zero, and leaves the flags alone.
func (e *neonEncoder) addInteger(register, base int32, n int64) {
	const times4096 = 1 << 22
	word, magnitude := uint32(armADDImmediate), n
	if n < 0 {
		word, magnitude = armSUBImmediate, -n
	}
	if magnitude>>12 > maxImmediate {
		e.setInteger(armScratch, n)
		e.put(armADD, register, base, armScratch)
		return
	}
	if high := uint32(magnitude >> 12); high != 0 {
		e.put(word|times4096|high<<10, register, base, 0)
		base = register
	}
	if low := uint32(magnitude & maxImmediate); low != 0 {
		e.put(word|low<<10, register, base, 0)
	}
}

// address returns a register that holds base + offset.
func (e *neonEncoder) address(base int32, offset int64) int32 {
	if offset == 0 {
		return base
	}
	e.addInteger(armScratch, base, offset)
	return armScratch
}

// onMemory writes a load or store of size bytes, given its form with an unsigned offset.
func (e *neonEncoder) onMemory(word uint32, size int64, register, base int32, offset int64) {
	const scaled = 1 << 24
	switch aligned := offset%size == 0; {
	case aligned && 0 <= offset && offset/size <= maxImmediate:
		e.put(word|uint32(offset/size)<<10, register, base, 0)
	case -256 <= offset && offset < 256:
		e.put(word&^scaled|uint32(offset&0x1FF)<<12, register, base, 0)
	case aligned:
		e.onMemory(word, size, register, e.address(base, offset&^maxImmediate), offset&maxImmediate)
	default:
		e.onMemory(word, size, register, e.address(base, offset), 0)
	}
}

// transfer stores exactly the first size bytes of a vector, or loads them if direction is armLoads.
// The largest piece goes first: loading it clears the rest of the register.
func (e *neonEncoder) transfer(direction uint32, size int, register, base int32, offset int64) {
	done := largestPiece(size)
	scale := log2(done)
	e.onMemory(armSTRVector|direction|scale&3<<30|scale>>2<<23, int64(done), register, base, offset)
	for done < size {
		piece, lane := largestPiece(size-done), uint32(done&7<<10|done>>3<<30)
		e.put(armST1Lane|direction|log2(piece)<<14|lane, register, e.address(base, offset+int64(done)), 0)
		done += piece
	}
}
