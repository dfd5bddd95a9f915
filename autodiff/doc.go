// Package autodiff differentiates and transforms what a tape has recorded.
//
// [ValueAndGrad] runs a function and returns its gradients, and [CheckGrad] tests them. All else
// works inside a pass that is already running: [Grad], [VJP], [JVP], [Jacobian], [Hessian] and
// [HVP] take derivatives, [Vmap] applies a function to each example of a batch, [CustomGrad]
// replaces a gradient, and [Checkpoint] trades computation for memory.
//
// Each of them records ordinary ops, so they fuse with the rest of the pass and can be applied
// to one another's results.
package autodiff
