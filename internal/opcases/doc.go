// Package opcases is the one table of op cases. Its rows drive the tests of values, gradients and
// parity in package ops, and the timing of ops against PyTorch.
//
// To add rows, give them a group, in a file of its own:
//
//	func init() {
//		group("activation",
//			timed("GELU", ops.GELU, "F.gelu(x[0])", vectors(normal)),
//			timed("Softmax", along(ops.Softmax, -1), "x[0].softmax(-1)", matrices(normal)),
//			timed("MatMul", ops.MatMul, "x[0] @ x[1]", func(n int) in { s := side(n, 2); return in{normal(s, s), normal(s, s)} }),
//			row("Add/broadcast", ops.Add[T, T], "x[0] + x[1]", normal(3, 1), below(9)(5)),
//			row("Flip/two", func(x []T) T { return ops.Flip(x[0], 0, -1) }, "x[0].flip(0, -1)", normal(2, 3, 5)),
//			row("ReLU/zero", ops.ReLU, "x[0].relu()", literal(-1, 0, 1)).kink(),
//		)
//	}
//
// A row has a name, a Go function, the same function in PyTorch, and its inputs. The Python
// expression sees torch, F (torch.nn.functional), math and the list x, and gives a tensor or a
// sequence of them. Every op should have one timed row, whose inputs grow with an element count.
// An op that takes no tensor can take its type and size from an input that is there for that.
//
// Then record PyTorch's results in ops/testdata, run the group, and check that no op lacks a row:
//
//	go test ./ops -run TestRecord/activation -record PYTHON
//	go test ./ops -run TestCases/activation
//	go test ./internal/opcases
package opcases
