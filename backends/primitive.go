package backends

// A Primitive is an op that every device implements. The comments give the operands, then the
// attributes in braces. The result's type is always stated by the [Node].
type Primitive uint8

// The primitives. The zero Primitive is none of them.
const (
	Input    Primitive = iota + 1 // {stride, ...}: the program's next input, with these strides
	Constant                      // the scalar Node.Value
	Iota                          // the vector 0, 1, 2, ...
	Random                        // (key): element i is Uniform.At(key, i)

	// Elementwise primitives broadcast their operands, which have one element type.

	Cast
	Neg
	Abs
	Sqrt
	Floor
	Ceil
	Round // half to even
	Exp
	Expm1
	Log
	Log1p
	Tanh
	Erf
	Sin
	Cos
	Not
	Add
	Sub
	Mul
	Div // integers truncate, and give 0 for a zero divisor
	Rem // has the sign of the dividend
	Pow
	Atan2
	Max // NaN if either operand is
	Min
	Equal
	Less
	LessEqual
	And
	Or
	Where // (bool, ifTrue, ifFalse)

	// Reductions take {axis, ...} and leave those axes with size 1.

	ReduceSum
	ReduceProd
	ReduceMax
	ReduceMin
	Contract // (a, b), of one rank: the ReduceSum of a times b

	// Views only rearrange their operand.

	Reshape
	Permute // {axis, ...}: the operand's axes in their new order
	Expand  // broadcasts
	Slice   // (x, start) {axis, length, step}: start is an int64 scalar, and step is positive
	Flip    // {axis, ...}
	Windows // {size, stride, dilation, ...}: see Window

	Unslice // (x, start) {axis, length, step}: zeros of this length, with x where Slice would read
	Overlap // {size, stride, dilation, ...}: adds each window back onto where Windows would read it
	Pad     // (x, scalar fill) {before, after, ...}, for every axis
	Concat  // (x, ...) {axis}
	Barrier // (x, after): x, but what is computed from it is computed anew, and not before after is

	// The next six take {axis}, and treat each line of elements along it by itself. An index is
	// int64 and in range, and its shape differs from that of x on that axis only.

	Gather     // (x, index): element i of a line is x[index[i]]
	Scatter    // (x, index, src): x after x[index[i]] = src[i] for i = 0, 1, ...; src has the shape of index
	ScatterAdd // (x, index, src): the same, with +=
	ArgSort    // (x) {axis, descending, n}: the first n int64 indices that sort x; ties keep their order, and NaN is largest
	CumSum     // (x): element i is the sum of x[0] to x[i]; floats accumulate as float64
	CumProd    // (x): the same, with the product

	// The next three can fail, with a Fault. They run even where nothing uses their result.

	CheckIndex // (x) {low, high}: x, of int64, all of which must lie in [low, high)
	Require    // (bool): every element must be true; it has no result
	Call       // (x, ...): calls Node.Func; it has no result of its own
	Result     // (call) {i}: result i of a Call
)

// IsElementwise reports whether each element of p's result depends only on the elements at the
// same place in its operands.
func (p Primitive) IsElementwise() bool { return Cast <= p && p <= Where }

// IsView reports whether p only rearranges its first operand.
func (p Primitive) IsView() bool { return Reshape <= p && p <= Windows }

// CanFail reports whether p may end a run with a [Fault].
func (p Primitive) CanFail() bool { return CheckIndex <= p && p <= Call }

// Combiner returns the elementwise primitive that the reduction p repeats, and the value of
// that reduction over no elements of type d.
func (p Primitive) Combiner(d DType) (Primitive, Scalar) {
	switch p {
	case ReduceProd:
		return Mul, d.Convert(1, Int64)
	case ReduceMax:
		return Max, d.lowest()
	case ReduceMin:
		return Min, d.highest()
	}
	return Add, 0
}
