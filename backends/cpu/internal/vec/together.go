package vec

import "slices"

// Together records body for each i below n. The bodies must not depend on one another. Their
// instructions then take turns, about as many bodies at a time as the registers hold: a processor looks
// only so far ahead for work, and would otherwise wait on each step of a long chain.
func (b *Builder) Together(n int, body func(i int)) {
	firstValue, starts := id(len(b.values)), make([]int, n+1)
	for i := range n {
		starts[i] = len(b.body)
		body(i)
	}
	starts[n] = len(b.body)
	if n < 2 {
		return
	}
	first := b.body[starts[0]:starts[1]]
	if slices.ContainsFunc(first, func(in instruction) bool { return in.op == opAdvance || in.op == opAdvanceBy }) {
		return // the bodies may share that pointer
	}
	const room = 30 // all but two of 32 registers. With 16, spilling costs less than waiting would.
	most := max(room/max(b.pressure(first, firstValue), 1), 1)
	groups := (n + most - 1) / most
	for group := range groups {
		b.zip(starts[group*n/groups : (group+1)*n/groups+1])
	}
}

// pressure returns the most vectors, of those from first on, that are live at once in some code.
func (b *Builder) pressure(code []instruction, first id) (most int) {
	live, count := make([]bool, len(b.values)-int(first)), 0
	for _, in := range slices.Backward(code) {
		for i, v := range in.operands {
			if v < first || b.values[v].class != vector || live[v-first] == (i != dst) {
				continue
			}
			if live[v-first] = i != dst; i == dst {
				count--
			} else {
				count++
			}
		}
		most = max(most, count)
	}
	return most
}

// zip deals out the pieces of code that lie between these positions, a step of each in turn.
func (b *Builder) zip(bounds []int) {
	code, pieces := slices.Clone(b.body[bounds[0]:bounds[len(bounds)-1]]), make([][]instruction, len(bounds)-1)
	for i := range pieces {
		pieces[i] = code[bounds[i]-bounds[0] : bounds[i+1]-bounds[0]]
	}
	for at, end := bounds[0], bounds[len(bounds)-1]; at < end; {
		for i, piece := range pieces {
			length := copy(b.body[at:], piece[:stepLength(piece)])
			at, pieces[i] = at+length, piece[length:]
		}
	}
}

// stepLength returns how many instructions at the start of some code belong together: an operation
// with the moves before and after it, or a whole region with its condition.
func stepLength(code []instruction) int {
	depth := 0
	for i, in := range code {
		switch in.op {
		case opIf, opLoop:
			depth++
		case opEndIf, opEndLoop:
			depth--
		}
		movesResult := i+1 < len(code) && code[i+1].op == opMove && code[i+1].operands[srcX] == in.operands[dst]
		if depth == 0 && in.op != opMove && in.op != opTest && !movesResult {
			return i + 1
		}
	}
	return len(code)
}
