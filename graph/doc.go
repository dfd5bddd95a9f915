// Package graph has tapir's tensors, variables and tapes.
//
// A [Tensor] is an immutable value, and a [Var] is state that can change. Give [Run] a function
// that computes with them. While it runs, ops only check shapes and append to a [Tape]; when it
// returns, the tape runs as one compiled plan. The function is called on every pass, so it may
// branch, loop and print like any Go code. Outside a pass, ops run at once.
//
// Ops report mistakes by panicking with an [*Error], which Run returns as an ordinary error.
// New ops are added with [Register].
package graph
