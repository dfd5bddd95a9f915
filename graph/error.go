package graph

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
)

// An Error is a mistake in a computation. Ops panic with one, and [Run] returns it.
type Error struct {
	Op       string
	Operands []Type
	Err      error  // the cause
	File     string // of the call in the user's code
	Line     int
}

// Error returns a message such as
//
//	MatMul(float32[64 10], float32[12 3]): inner sizes 10 and 12 differ (model.go:41)
func (e *Error) Error() string {
	message := e.Op
	if len(e.Operands) > 0 {
		operands := make([]string, len(e.Operands))
		for i, t := range e.Operands {
			operands[i] = t.String()
		}
		message += "(" + strings.Join(operands, ", ") + ")"
	}
	message += ": " + e.Err.Error()
	if e.File != "" {
		message += fmt.Sprintf(" (%s:%d)", path.Base(e.File), e.Line)
	}
	return message
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Fail panics with an [*Error] that names op, the types of its operands and the user's line.
// The cause is formatted as by fmt.Errorf.
func Fail(op string, operands []Tensor, format string, args ...any) {
	var in []*layout
	for _, x := range operands {
		if x.Defined() {
			in = append(in, x.layout)
		}
	}
	panic(newError(op, in, fmt.Errorf(format, args...), nil))
}

// Try calls f and returns the [*Error] that it panics with, if any. Other panics keep going.
// It gives ops that run outside a pass an ordinary error result.
func Try(f func()) (err error) {
	defer catch(&err)
	f()
	return nil
}

// catch, when deferred, turns a panic with an *Error into *err.
func catch(err *error) {
	switch p := recover().(type) {
	case nil:
	case *Error:
		*err = p
	default:
		panic(p)
	}
}

// A site is the innermost part of a call stack.
type site [24]uintptr

func (s *site) capture() { clear(s[runtime.Callers(3, s[:]):]) }

// newError returns an error at the user's line within a site, or within the present call stack.
func newError(op string, in []*layout, cause error, at *site) *Error {
	e := &Error{Op: op, Operands: typesOf(in), Err: cause}
	if at != nil && e.locate(at[:]) {
		return e
	}
	stack := make([]uintptr, 256)
	e.locate(stack[:runtime.Callers(2, stack)])
	return e
}

// libraryPrefix starts the name of every function in tapir's packages.
var libraryPrefix = strings.TrimSuffix(reflect.TypeFor[Error]().PkgPath(), "graph")

// calledOp stands for the function that the user called, in an error from code that many ops share.
const calledOp = "tapir"

// locate sets the file and line to those of the innermost call from outside tapir.
func (e *Error) locate(stack []uintptr) bool {
	called := calledOp
	for frames, more := runtime.CallersFrames(stack), true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		ours := strings.HasPrefix(f.Function, libraryPrefix) && !strings.HasSuffix(f.File, "_test.go")
		if f.File != "" && !ours && !strings.HasPrefix(f.Function, "runtime.") {
			if e.File, e.Line = f.File, f.Line; e.Op == calledOp {
				e.Op = called
			}
			return true
		}
		name := strings.TrimSuffix(f.Function, "[...]")
		called = name[strings.LastIndexByte(name, '.')+1:]
	}
	return false
}
