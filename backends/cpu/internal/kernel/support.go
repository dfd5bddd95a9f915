package kernel

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
)

// Vectorizes reports whether there is vector code for an instruction, given the type of its last
// operand, that works in lanes of one size.
func Vectorizes(op backends.Primitive, operand, result backends.DType) bool {
	if !fitsLane(operand) || !fitsLane(result) {
		return false
	}
	switch {
	case op == backends.Cast:
		return operand == backends.Bool || result == backends.Bool || operand.Size() == result.Size()
	case op == backends.Input || op == backends.Constant || op == backends.Where || op == backends.Contract:
		return true
	case op >= backends.ReduceSum:
		op, _ = op.Combiner(operand)
	}
	switch {
	case operand == backends.Bool:
		return maskOps[op] != nil
	case operand.IsFloat():
		return floatUnary[op] != nil || floatBinary[op] != nil || floatTests[op] != nil
	}
	return intUnary[op] != nil || intBinary[op] != nil || intTests[op] != nil
}

func fitsLane(d backends.DType) bool {
	return d == backends.Bool || d == backends.Float32 || d == backends.Float64 || d == backends.Int32 || d == backends.Int64
}

// laneBytes returns the size of the lanes that l runs in, and whether it can be generated at all.
func laneBytes(l *loop.Loop) (size int, ok bool) {
	if changesWidth(l) {
		return 8, true
	}
	for _, in := range l.Code {
		operand := in.DType
		if in.Arity > 0 {
			operand = l.Code[in.In[in.Arity-1]].DType
		}
		if !Vectorizes(in.Op, operand, in.DType) {
			return 0, false
		}
		if in.DType != backends.Bool {
			if size != 0 && size != in.DType.Size() {
				return 0, false
			}
			size = in.DType.Size()
		}
	}
	return max(size, 4), true
}

// changesWidth reports whether l only casts between a type of 4 bytes and one of 8. The narrow one
// is widened as it is loaded, or narrowed as it is stored.
func changesWidth(l *loop.Loop) bool {
	if len(l.Code) != 2 || l.Code[0].Op != backends.Input || l.Code[1].Op != backends.Cast {
		return false
	}
	from, to := l.Code[0].DType, l.Code[1].DType
	return fitsLane(from) && fitsLane(to) && from.Size()+to.Size() == 12
}
