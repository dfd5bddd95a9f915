// Package ops has the operations on tensors.
//
// An op whose operands are all plain runs at once. If one is pending, the op is recorded on its
// tape. Either way it checks its operands first, and panics with a [*graph.Error] that
// [graph.Run] and an optimizer's Step return as an ordinary error.
//
// Names, defaults, broadcasting and type promotion follow PyTorch. A negative axis counts from
// the end. Where an [Operand] is accepted, a Go number may stand in for a tensor.
package ops
