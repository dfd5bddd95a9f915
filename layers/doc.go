// Package layers has the parts that models are made of.
//
// A layer is a plain struct that holds its variables, and whose Forward method records its ops on
// a tape. A model is any Go value that holds layers: a [Sequential], or a struct of your own.
// [Params] finds its variables for an optimizer. Two layers share a weight by sharing its pointer.
//
// Shapes, names and initial values follow PyTorch. New layers are float32, and draw their weights
// from the stream that [graph.Seed] sets. Like an op, a constructor reports a bad argument by
// panicking with a [*graph.Error].
package layers
