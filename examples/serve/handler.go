package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tapir/tapir/formats/onnx"
	"github.com/tapir/tapir/graph"
)

// A model is what is served. Any goroutine may run it.
type model struct {
	inputs, outputs []onnx.Value
	apply           func(*graph.Tape, ...graph.Tensor) []graph.Tensor
}

// run computes the outputs in a pass of its own, which stops when ctx ends.
func (m model) run(ctx context.Context, inputs []graph.Tensor) (outputs []graph.Tensor, err error) {
	_, err = graph.Run(func(t *graph.Tape) graph.Tensor {
		outputs = m.apply(t, inputs...)
		for _, y := range outputs {
			t.Keep(y)
		}
		return graph.Tensor{}
	}, graph.Context(ctx))
	return outputs, err
}

type limits struct {
	bytes            int64
	requests, passes int
	time             time.Duration
}

// A predictor answers requests for a model's outputs. Each channel has room for as many as may do a thing at once.
type predictor struct {
	model
	admitted, running chan struct{}
}

func newHandler(m model, l limits) http.Handler {
	p := &predictor{m, make(chan struct{}, l.requests), make(chan struct{}, l.passes)}
	mux := http.NewServeMux()
	mux.Handle("POST /predict", http.MaxBytesHandler(http.TimeoutHandler(p, l.time, "the request took too long\n"), l.bytes))
	mux.HandleFunc("GET /model", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string][]description{"inputs": describe(m.inputs), "outputs": describe(m.outputs)})
	})
	return mux
}

func (p *predictor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case p.admitted <- struct{}{}:
		defer func() { <-p.admitted }()
	default:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "too many requests are in progress", http.StatusTooManyRequests)
		return
	}
	body, err := io.ReadAll(r.Body) // before taking a turn, so that a slow sender holds up no one
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		http.Error(w, fmt.Sprintf("the request is larger than %d bytes", tooLarge.Limit), http.StatusRequestEntityTooLarge)
		return
	}
	var outputs map[string]array
	if err == nil {
		outputs, err = p.predict(r.Context(), body)
	}
	switch {
	case r.Context().Err() != nil:
		http.Error(w, "the request took too long", http.StatusServiceUnavailable)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		reply(w, outputs)
	}
}

// predict waits for its turn and runs the model, unless ctx ends first.
func (p *predictor) predict(ctx context.Context, body []byte) (map[string]array, error) {
	select {
	case p.running <- struct{}{}:
		defer func() { <-p.running }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	inputs, err := decode(body, p.inputs)
	if err != nil {
		return nil, err
	}
	outputs, err := p.run(ctx, inputs)
	if err != nil {
		return nil, err
	}
	return encode(outputs, p.outputs)
}

func reply(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v) // it fails only if the client has gone
}
