// Package linalg has differentiable ops that factorize square matrices: [Solve], [Inverse],
// [Cholesky], [SlogDet] and [LogDet]. Each takes a matrix, or a batch of them along leading axes,
// of any float type, and computes in float64 on the host with gonum's LAPACK.
//
// These ops are apart from package ops because gonum has one BLAS for the whole process.
// Importing this package routes the large float64 matrix products of that BLAS through
// [ops.MatMul], so the program's other uses of gonum change in their last bits too. A program
// that chooses a BLAS with blas64.Use, before or after, keeps it, and these ops then run on it.
package linalg
