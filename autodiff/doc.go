// Package autodiff differentiates what a tape has recorded.
//
// [ValueAndGrad] runs a function and returns its gradients; [Grad] does the same inside a pass
// that is already running. Gradients are recorded as ordinary ops, so they fuse with the rest of
// the pass and can be differentiated again.
package autodiff
