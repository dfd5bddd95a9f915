package vec

// findUses walks the code backward to link each operand to its next use and each
// region to its end. On the way it drops the instructions whose result is unused,
// and makes one whose result is only moved write to the destination itself.
func findUses(code []instruction, values []value) {
	var ends []int32
	for pos := int32(len(code)) - 1; pos >= 0; pos-- {
		in := &code[pos]
		result, x := in.operands[dst], in.operands[srcX]
		unused := func(v id) bool { return v > 0 && values[v].next == 0 && !values[v].mutable }
		switch {
		case in.op == opEndLoop || in.op == opEndIf:
			ends = append(ends, pos)
		case in.op == opLoop || in.op == opIf:
			in.offset, ends = ends[len(ends)-1], ends[:len(ends)-1]
		case unused(result) && in.op != opEnter:
			*in = instruction{}
		case in.op == opMove && unused(x) && code[pos-1].operands[dst] == x:
			code[pos-1].operands[dst] = result
			*in = instruction{}
		}
		linkUses(in, pos, values)
	}
}

func linkUses(in *instruction, pos int32, values []value) {
	for i, v := range in.operands {
		if v > 0 {
			in.next[i] = values[v].next
		}
	}
	for _, v := range in.operands {
		if v > 0 {
			values[v].next = pos
		}
	}
}

// findLiveRanges follows findUses. A value used in a loop that starts after its
// definition lives to the end of that loop.
func findLiveRanges(code []instruction, values []value) {
	for i := range values {
		values[i].start, values[i].end = values[i].next, -1
	}
	var loops []int32 // the starts of those that are open, outermost first
	for pos := range int32(len(code)) {
		switch code[pos].op {
		case opLoop:
			loops = append(loops, pos)
		case opEndLoop:
			loops = loops[:len(loops)-1]
		}
		for _, v := range code[pos].operands {
			if v <= 0 || values[v].end >= pos {
				continue
			}
			values[v].end = pos
			for i := len(loops) - 1; i >= 0 && loops[i] > values[v].start; i-- {
				values[v].end = code[loops[i]].offset
			}
		}
	}
}

// pressureChanges returns by how much each instruction changes the number of live
// values in each class.
func pressureChanges(code []instruction, values []value) [][registerClasses]int32 {
	changes := make([][registerClasses]int32, len(code))
	for i := range values {
		if v := &values[i]; v.end >= 0 {
			changes[v.start][v.class]++
			changes[v.end][v.class]--
		}
	}
	return changes
}
