// Package tapir is automatic differentiation and deep learning for Go. It has no names of its own. A program imports:
//
//   - [graph] for tensors, variables and passes,
//   - [ops] for arithmetic,
//   - [layers] for models,
//   - [optim] to train them, or [autodiff] for the derivatives themselves,
//   - [data] and [checkpoint] for batches and files.
package tapir

// These make `go get` of the module fetch what those packages need.
import (
	_ "github.com/tapir/tapir/autodiff"
	_ "github.com/tapir/tapir/checkpoint"
	_ "github.com/tapir/tapir/data"
	_ "github.com/tapir/tapir/graph"
	_ "github.com/tapir/tapir/layers"
	_ "github.com/tapir/tapir/ops"
	_ "github.com/tapir/tapir/optim"
)
