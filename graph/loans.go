package graph

// loans is the memory of the values that reads in the middle of a pass compute. A pass gets back
// what the one before it had in the same place, unless that was handed out.
type loans struct {
	memory []*storage
	used   int
}

// lend returns a tensor to fill, and the number of its loan, counting from 1.
func (l *loans) lend(of *layout) (x Tensor, number int) {
	if l.used == len(l.memory) {
		l.memory = append(l.memory, nil)
	}
	data := &l.memory[l.used]
	if l.used++; *data == nil || len((*data).bytes) != of.len*of.DType.Size() {
		*data = allocate(of).data
	}
	return Tensor{layout: of, data: *data}, l.used
}

func (l *loans) reset() {
	clear(l.memory[l.used:])
	l.memory, l.used = l.memory[:l.used], 0
}

// handOut returns a known value, whose memory is then never lent again.
func (r *recording) handOut(index int) Tensor {
	v := &r.values[index]
	if v.loan > 0 {
		r.loans.memory[v.loan-1] = nil
	}
	return v.Tensor
}
