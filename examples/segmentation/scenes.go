package main

import (
	"math/rand/v2"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/examples/internal/digits"
	"github.com/tapir/tapir/graph"
)

const (
	sceneHeight, sceneWidth = 32, 96
	digitsInScene           = 3
)

// digitScenes returns scenes of coloured digits on noise. Class 0 is the background, and d+1 the digit d.
func digitScenes() (task, error) {
	training, test, err := digits.Load("")
	if err != nil {
		return task{}, err
	}
	return task{train: scenes(training, 600), test: scenes(test, 200), classes: 11}, nil
}

func scenes(set digits.Set, count int) data.Dataset {
	examples := make([]data.Example, count)
	random := rand.New(rand.NewPCG(uint64(count), 0))
	for i := range examples {
		examples[i] = scene(set, i*digitsInScene, random)
	}
	return data.Slice(examples)
}

// scene paints the digits from number first on, side by side and a little out of line.
func scene(set digits.Set, first int, random *rand.Rand) data.Example {
	const area, cell = sceneHeight * sceneWidth, sceneWidth / digitsInScene
	picture, mask := make([]float32, 3*area), make([]int64, area)
	for i := range picture {
		picture[i] = 0.3 * random.Float32()
	}
	for n := range digitsInScene {
		top, left := random.IntN(sceneHeight-digits.Side+1), n*cell+random.IntN(cell-digits.Side+1)
		color := [3]float32{random.Float32(), random.Float32(), random.Float32()}
		color[random.IntN(3)] = 1
		for i, pixel := range set.Pixels(first + n) {
			at, ink := (top+i/digits.Side)*sceneWidth+left+i%digits.Side, float32(pixel)/255
			for c, value := range color {
				picture[c*area+at] += ink * (value - picture[c*area+at])
			}
			if ink > 0.5 {
				mask[at] = int64(set.Labels.At(first+n)) + 1
			}
		}
	}
	return data.Example{X: graph.New(picture, 3, sceneHeight, sceneWidth), Y: graph.New(mask, sceneHeight, sceneWidth)}
}
