// Package data reads data sets, deals them out in batches, and scores predictions.
//
// A [Dataset] gives examples by number: from memory ([Tensors], [Slice], [Windows], [ReadCSV]) or from files as
// they are needed ([ImageMasks], [ImageClasses], [StreamCSV]). A [Loader] shuffles, transforms and batches
// them, and a loop over [Loader.Batches] is one epoch. A [Confusion] gives accuracy and IoU.
//
// What is wrong with a file comes back as an error. A bad argument is reported as ops do it, by
// panicking with a [*graph.Error].
package data
