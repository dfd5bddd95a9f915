package graph

import (
	"reflect"

	"github.com/tapir/tapir/backends"
)

// A DType is the type of a tensor's elements.
type DType = backends.DType

// A Type is a tensor's element type and shape.
type Type = backends.Type

// The element types.
const (
	Bool     = backends.Bool
	Uint8    = backends.Uint8
	Uint16   = backends.Uint16
	Uint32   = backends.Uint32
	Uint64   = backends.Uint64
	Int8     = backends.Int8
	Int16    = backends.Int16
	Int32    = backends.Int32
	Int64    = backends.Int64
	Float16  = backends.Float16
	BFloat16 = backends.BFloat16
	Float32  = backends.Float32
	Float64  = backends.Float64
)

// An Element is a Go type that tensors are made from and read into. An int stands for [Int64],
// and a uint for [Uint64].
type Element interface {
	~bool | ~float32 | ~float64 |
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

var dtypeOfKind = [...]DType{
	reflect.Bool: Bool, reflect.Float32: Float32, reflect.Float64: Float64,
	reflect.Int: Int64, reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64,
	reflect.Uint: Uint64, reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
}

// dtypesOf returns the element type that T stands for, and the one that its memory holds.
// They differ only for int and uint on 32-bit machines.
func dtypesOf[T Element]() (meant, stored DType) { return dtypesOfType(reflect.TypeFor[T]()) }

func dtypesOfType(t reflect.Type) (meant, stored DType) {
	meant = dtypeOfKind[t.Kind()]
	if int(t.Size()) < meant.Size() {
		return meant, meant - 1
	}
	return meant, meant
}
