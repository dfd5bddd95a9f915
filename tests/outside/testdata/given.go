// Package manual has the imports and the names that the manual's fragments of Go take as given.
package manual

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"image"
	"log"
	"math"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/checkpoint"
	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/distributed"
	"github.com/tapir/tapir/distributed/mpi"
	"github.com/tapir/tapir/formats/onnx"
	"github.com/tapir/tapir/formats/tensorboard"
	"github.com/tapir/tapir/formats/weights"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/ops/multi"
	"github.com/tapir/tapir/optim"
	"github.com/tapir/tapir/profile"
)

type someModel struct {
	layers.Layer
	Conv *layers.Conv2D
}

var (
	t                     *graph.Tape
	x, y, images, example graph.Tensor
	imageCodes, textCodes graph.Tensor
	up, down              *graph.Var
	f                     func(*graph.Tape) graph.Tensor
	first, second         backends.Device

	model              *someModel
	newModel           func() *someModel
	train              func(*someModel) error
	layer, left, right layers.Layer
	opt, optimizer     *optim.Optimizer

	set       data.Dataset
	loader    *data.Loader
	confusion *data.Confusion
	world     *distributed.World

	ctx              context.Context
	dir              string
	file             *os.File
	picture          image.Image
	epochs, step     int
	loss, ownCorrect float64
)
