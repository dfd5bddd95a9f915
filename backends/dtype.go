package backends

import "fmt"

// A DType is the type of a tensor's elements.
type DType uint8

// The element types.
const (
	Bool DType = iota
	Uint8
	Uint16
	Uint32
	Uint64
	Int8
	Int16
	Int32
	Int64
	Float16
	BFloat16
	Float32
	Float64
)

var dtypes = [...]struct {
	name string
	size int
}{
	Bool:  {"bool", 1},
	Uint8: {"uint8", 1}, Uint16: {"uint16", 2}, Uint32: {"uint32", 4}, Uint64: {"uint64", 8},
	Int8: {"int8", 1}, Int16: {"int16", 2}, Int32: {"int32", 4}, Int64: {"int64", 8},
	Float16: {"float16", 2}, BFloat16: {"bfloat16", 2}, Float32: {"float32", 4}, Float64: {"float64", 8},
}

// Valid reports whether d is one of the element types.
func (d DType) Valid() bool { return int(d) < len(dtypes) }

// String returns the type's name, such as "float32".
func (d DType) String() string {
	if !d.Valid() {
		return fmt.Sprintf("dtype(%d)", uint8(d))
	}
	return dtypes[d].name
}

// Size returns the number of bytes in one element.
func (d DType) Size() int { return dtypes[d].size }

// IsFloat reports whether d is a floating-point type.
func (d DType) IsFloat() bool { return d >= Float16 }

// Wide returns the type in which arithmetic on d is done: Float32 for a 16-bit float, and otherwise d.
func (d DType) Wide() DType {
	if d == Float16 || d == BFloat16 {
		return Float32
	}
	return d
}

// IsInteger reports whether d is a signed or unsigned integer type.
func (d DType) IsInteger() bool { return Uint8 <= d && d <= Int64 }

// IsUnsigned reports whether d is an unsigned integer type.
func (d DType) IsUnsigned() bool { return Uint8 <= d && d <= Uint64 }

// A Type is all that is known of a tensor without its data.
type Type struct {
	DType DType
	Shape []int
}

// Len returns the number of elements.
func (t Type) Len() int {
	n := 1
	for _, size := range t.Shape {
		n *= size
	}
	return n
}

// Bytes returns the size of the elements laid end to end.
func (t Type) Bytes() int { return t.Len() * t.DType.Size() }

// String returns the type in the form "float32[2 3]".
func (t Type) String() string { return fmt.Sprintf("%v%v", t.DType, t.Shape) }
