// Package optim trains variables by gradient descent. Give [Optimizer.Step] a function that
// computes a loss; Step updates the parameters and returns that loss.
//
// The optimizers compute what PyTorch's do, with the same defaults. Their updates are written in
// ordinary ops, so they fuse with the kernels that make the gradients.
//
// A [Schedule] varies the learning rate, [NewGroups] gives some parameters settings of their own,
// and [New] makes an optimizer from a rule of yours.
package optim
