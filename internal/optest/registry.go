package optest

import (
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/tapir/tapir/graph"
)

// Ops returns the ops that package ops has registered.
func Ops() []*graph.Op {
	return slices.DeleteFunc(graph.Ops(), func(op *graph.Op) bool { return !inOps(op.Def().Shape) && !inOps(op.Def().Expand) })
}

func inOps(f any) bool {
	return strings.Contains(runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name(), "/tapir/ops.")
}
