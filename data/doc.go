// Package data reads data sets, and deals them out in batches.
//
// [LoadIDX] reads a file in the format of MNIST. A [Loader] holds inputs and their targets, and
// a loop over [Loader.Batches] is one epoch.
package data
