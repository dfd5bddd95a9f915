package backends

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"
)

// A Scalar is one element of any type, widened to 64 bits: a float holds the bits of a float64,
// an integer is sign- or zero-extended, and a bool is 0 or 1.
type Scalar uint64

// FloatScalar returns the float64 element v.
func FloatScalar(v float64) Scalar { return Scalar(math.Float64bits(v)) }

// BoolScalar returns the bool element v.
func BoolScalar(v bool) Scalar {
	if v {
		return 1
	}
	return 0
}

// Float returns the value of an element of a floating-point type.
func (s Scalar) Float() float64 { return math.Float64frombits(uint64(s)) }

// Load returns element i of data.
func (d DType) Load(data []byte, i int) Scalar {
	switch d.Size() {
	case 1:
		return d.decode(uint64(data[i]))
	case 2:
		return d.decode(uint64(binary.NativeEndian.Uint16(data[2*i:])))
	case 4:
		return d.decode(uint64(binary.NativeEndian.Uint32(data[4*i:])))
	}
	return Scalar(binary.NativeEndian.Uint64(data[8*i:]))
}

// Store sets element i of data to s, rounded to d.
func (d DType) Store(data []byte, i int, s Scalar) {
	switch bits := d.encode(s); d.Size() {
	case 1:
		data[i] = byte(bits)
	case 2:
		binary.NativeEndian.PutUint16(data[2*i:], uint16(bits))
	case 4:
		binary.NativeEndian.PutUint32(data[4*i:], uint32(bits))
	default:
		binary.NativeEndian.PutUint64(data[8*i:], bits)
	}
}

// Round returns s as d would hold it: a float rounds to nearest, and an integer wraps around.
func (d DType) Round(s Scalar) Scalar { return d.decode(d.encode(s)) }

// Convert returns s, an element of type from, as an element of type d. A float becomes an
// integer by dropping its fraction, and anything but zero is true.
func (d DType) Convert(s Scalar, from DType) Scalar {
	switch {
	case d == Bool && from.IsFloat():
		return BoolScalar(s.Float() != 0)
	case d == Bool:
		return BoolScalar(s != 0)
	case d.IsFloat() == from.IsFloat():
	case from == Uint64:
		s = FloatScalar(float64(s))
	case d.IsFloat():
		s = FloatScalar(float64(int64(s)))
	case d == Uint64 && s.Float() > 0:
		s = Scalar(s.Float())
	default:
		s = Scalar(int64(s.Float()))
	}
	return d.Round(s)
}

// encode returns the bits that s has in memory, in the low end of the result.
func (d DType) encode(s Scalar) uint64 {
	switch d {
	case Float32:
		return uint64(math.Float32bits(float32(s.Float())))
	case Float16:
		return uint64(float16.Fromfloat32(float32(s.Float())))
	case BFloat16:
		bits := Float32.encode(s)
		if math.IsNaN(s.Float()) {
			return bits>>16 | 0x40
		}
		return (bits + 0x7fff + bits>>16&1) >> 16 // ties go to even
	}
	return uint64(s)
}

func (d DType) decode(bits uint64) Scalar {
	unused := 64 - 8*d.Size()
	switch d {
	case Float32:
		return FloatScalar(float64(math.Float32frombits(uint32(bits))))
	case Float16:
		return FloatScalar(float64(float16.Float16(bits).Float32()))
	case BFloat16:
		return Float32.decode(bits << 16)
	case Int8, Int16, Int32:
		return Scalar(int64(bits) << unused >> unused)
	}
	return Scalar(bits << unused >> unused)
}

func (d DType) highest() Scalar {
	switch {
	case d.IsFloat():
		return FloatScalar(math.Inf(1))
	case d == Bool:
		return 1
	case d.IsUnsigned():
		return d.Round(math.MaxUint64)
	}
	return 1<<(8*d.Size()-1) - 1
}

func (d DType) lowest() Scalar {
	switch {
	case d.IsFloat():
		return FloatScalar(math.Inf(-1))
	case d == Bool || d.IsUnsigned():
		return 0
	}
	return ^d.highest()
}
