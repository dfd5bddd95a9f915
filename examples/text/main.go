// Text trains a language model, a GPT or an LSTM, on the characters of a text file, and then lets
// it write. Without -data it reads Newton's Opticks, which comes with Go.
//
//	go run ./examples/text [-data FILE] [-model gpt|lstm] [-steps N] [-prompt TEXT] [-out DIR] [-resume]
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/examples/internal/session"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/models"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

var (
	file        = flag.String("data", "", "a text `file` in UTF-8 (default: Newton's Opticks)")
	kind        = flag.String("model", "gpt", "gpt or lstm")
	steps       = flag.Int("steps", 1000, "how many batches to learn from")
	rate        = flag.Float64("lr", 1e-3, "the learning rate")
	prompt      = flag.String("prompt", "", "the `text` that the sample goes on from (default: the file's first character)")
	length      = flag.Int("length", 400, "how many characters to sample")
	temperature = flag.Float64("temperature", 0.8, "below 1 favours likely characters, and above 1 unlikely ones")
)

// A recipe is a model, which maps characters [batch window] to logits [batch window alphabet], and how to train it.
type recipe struct {
	model         layers.Layer
	newOptimizer  func([]*graph.Var, float64, ...optim.Option) *optim.Optimizer
	batch, window int
}

var recipes = map[string]func(alphabet int) recipe{
	"gpt":  func(n int) recipe { return recipe{models.NewGPT(n, 128, 128, 4, 4), optim.NewAdamW, 16, 128} },
	"lstm": func(n int) recipe { return recipe{models.NewCharLSTM(n, 64, 256), optim.NewAdam, 32, 64} },
}

func main() { session.Main("text", run) }

func run(ctx context.Context, s session.Session) error {
	if recipes[*kind] == nil || !(*temperature > 0) {
		return errors.New("-model must be gpt or lstm, and -temperature above 0")
	}
	text, err := readText(*file)
	if err != nil {
		return err
	}
	letters := alphabetOf(text)
	r := recipes[*kind](len(letters))
	trainingSet, validationSet, err := split(letters, text, r.window)
	if err != nil {
		return err
	}
	start, err := letters.encode([]rune(cmp.Or(*prompt, string(text[0]))))
	if err != nil {
		return fmt.Errorf("-prompt: %w", err)
	}
	if err := s.Train(ctx, session.Training{
		Model: r.model, Optimizer: r.newOptimizer(layers.Params(r.model), *rate),
		Loader: data.NewLoader(trainingSet, r.batch), Steps: *steps, Loss: r.loss,
	}); err != nil {
		return err
	}
	sample, err := r.sample(start, *length)
	if err != nil {
		return err
	}
	loss, err := r.meanLoss(ctx, validationSet)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s\n\nvalidation loss %.4f\n", letters.decode(sample), loss)
	return nil
}

func (r recipe) loss(t *graph.Tape, batch data.Batch) graph.Tensor {
	return models.TokenLoss(r.model.Forward(t, batch.X), batch.Y)
}

// meanLoss returns the cross-entropy of a character of set.
func (r recipe) meanLoss(ctx context.Context, set data.Dataset) (mean float64, err error) {
	for batch, err := range data.NewLoader(set, r.batch).InOrder(ctx) {
		if err != nil {
			return 0, err
		}
		loss, err := graph.Run(func(t *graph.Tape) graph.Tensor { return r.loss(t, batch) })
		if err != nil {
			return 0, err
		}
		mean += loss.Item() * float64(batch.X.Dim(0)) / float64(set.Len())
	}
	return mean, nil
}

// sample appends count characters to text, each drawn from what the model expects next.
func (r recipe) sample(text []int, count int) ([]int, error) {
	window := make([]int, r.window) // always whole, so that one plan serves; no logit depends on what follows it
	for range count {
		filled := copy(window, text[max(len(text)-r.window, 0):])
		next, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			logits := ops.Select(r.model.Forward(t, graph.New(window, 1, r.window)), 1, filled-1)
			return ops.Multinomial(t, ops.Softmax(ops.Div(logits, *temperature), -1), 1, true)
		})
		if err != nil {
			return nil, err
		}
		text = append(text, int(next.Item()))
	}
	return text, nil
}
