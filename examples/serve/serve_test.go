package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/examples/internal/digits"
	"github.com/tapir/tapir/formats/onnx"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

var ample = limits{bytes: 1 << 20, requests: 64, passes: 4, time: time.Minute}

func handlerOf(t *testing.T, path string) http.Handler {
	m, err := load(path)
	require.NoError(t, err)
	return newHandler(model{m.Inputs, m.Outputs, m.Apply}, ample)
}

func send(h http.Handler, method, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
	return w
}

func post(h http.Handler, body string) *httptest.ResponseRecorder {
	return send(h, "POST", "/predict", body)
}

// echo returns its input, after calling wait.
func echo(d graph.DType, wait func()) model {
	x := []onnx.Value{{Name: "x", DType: d}}
	return model{x, x, func(_ *graph.Tape, in ...graph.Tensor) []graph.Tensor {
		wait()
		return in
	}}
}

const one = `{"x": {"shape": [], "data": [1]}}`

func TestTheBuiltInModelReadsDigitsForManyClients(t *testing.T) {
	_, set, err := digits.Load("")
	require.NoError(t, err)
	h := handlerOf(t, "")
	assert.JSONEq(t, `{"inputs": [{"name": "pixels", "type": "float32", "shape": [-1, 28, 28]}],
		"outputs": [{"name": "logits", "type": "float32", "shape": [-1, 10]}]}`, send(h, "GET", "/model", "").Body.String())

	const clients, batch = 20, 10
	var all sync.WaitGroup
	var right atomic.Int64
	for i := range clients {
		all.Go(func() {
			part := func(x graph.Tensor) graph.Tensor { return ops.Cast(ops.Slice(x, 0, i*batch, (i+1)*batch), graph.Int64) }
			pixels, _ := json.Marshal(graph.Values[int](part(set.Images)))
			w := post(h, fmt.Sprintf(`{"pixels": {"shape": [%d, 28, 28], "data": %s}}`, batch, pixels))
			var reply struct{ Logits struct{ Data []float32 } }
			if assert.NoError(t, json.Unmarshal(w.Body.Bytes(), &reply), w.Body.String()) {
				guesses := ops.ArgMax(graph.New(reply.Logits.Data, batch, 10), 1)
				right.Add(int64(ops.Sum(ops.Equal(guesses, part(set.Labels))).Item()))
			}
		})
	}
	all.Wait()
	assert.Greater(t, right.Load(), int64(0.95*clients*batch))
}

func TestANamedModel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "relu.onnx")
	require.ErrorIs(t, run(t.Context(), path, 0, ample), os.ErrNotExist)
	require.ErrorContains(t, run(t.Context(), path, 0, limits{}), "must be positive")
	require.NoError(t, onnx.Save(path, layers.NewReLU(), ops.Zeros(graph.Float32, 1, 2)))
	h := handlerOf(t, path)
	w := post(h, `{"input": {"shape": [2, 2], "data": [-1, 0.1, 3, -4]}}`)
	assert.JSONEq(t, `{"output": {"shape": [2, 2], "data": [0, 0.1, 3, 0]}}`, w.Body.String())
	assert.Equal(t, http.StatusBadRequest, post(h, `{"input": {"shape": [1, 3], "data": [1, 2, 3]}}`).Code)
	assert.Equal(t, http.StatusMethodNotAllowed, send(h, "GET", "/predict", "").Code)
}

func TestEachKindOfElementComesBack(t *testing.T) {
	for d, data := range map[graph.DType]string{
		graph.Bool: "true,false", graph.Uint8: "0,255", graph.Int64: "-1,9007199254740993", graph.Float16: "0.5,-2", graph.Float64: "0.1,1e+300",
	} {
		body := `{"x":{"shape":[2],"data":[` + data + "]}}\n"
		assert.Equal(t, body, post(newHandler(echo(d, func() {}), ample), body).Body.String())
	}
}

func TestBadRequestsAreToldWhy(t *testing.T) {
	h := newHandler(echo(graph.Int8, func() {}), ample)
	for body, want := range map[string]string{
		`{"x": `:                                                              "unexpected end",
		`{"y": {"shape": [1], "data": [1]}}`:                                  "the inputs must be",
		`{"x": {}, "y": {}}`:                                                  "the inputs must be",
		`{"x": {"shape": [1]}}`:                                               "flat list of int8",
		`{"x": {"shape": [1], "data": [[1]]}}`:                                "flat list of int8",
		`{"x": {"shape": [1], "data": [1.5]}}`:                                "flat list of int8",
		`{"x": {"shape": [], "data": [null]}}`:                                "is null",
		`{"x": {"shape": [1], "data": [128]}}`:                                "out of range for int8",
		`{"x": {"shape": [3], "data": [1]}}`:                                  "Reshape",
		`{"x": {"shape": [2000000000, 2000000000, 2000000000], "data": [1]}}`: "Reshape",
		`{"x": {"shape": [0, 2000000000], "data": []}}`:                       "must be positive",
	} {
		w := post(h, body)
		assert.Equal(t, http.StatusBadRequest, w.Code, body)
		assert.Contains(t, w.Body.String(), want, body)
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, post(h, one+strings.Repeat(" ", int(ample.bytes))).Code)
	assert.Equal(t, http.StatusOK, post(h, one).Code)

	m := echo(graph.Float32, nil)
	m.apply = func(_ *graph.Tape, in ...graph.Tensor) []graph.Tensor { return []graph.Tensor{ops.Div(in[0], 0)} }
	assert.Contains(t, post(newHandler(m, ample), one).Body.String(), `output "x" does not fit in JSON`)
}

func TestABusyServerQueuesRefusesAndTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // in which the clock moves only when all are waiting
		var passes atomic.Int64
		release, codes := make(chan struct{}), make(chan int, 3)
		m := echo(graph.Float32, func() { passes.Add(1); <-release })
		h := newHandler(m, limits{bytes: 100, requests: 3, passes: 2, time: time.Second})
		for range 3 {
			go func() { codes <- post(h, one).Code }()
		}
		synctest.Wait()
		assert.Equal(t, http.StatusTooManyRequests, post(h, one).Code)
		for range 3 {
			assert.Equal(t, http.StatusServiceUnavailable, <-codes)
		}
		synctest.Wait()
		close(release)
		synctest.Wait()
		assert.EqualValues(t, 2, passes.Load(), "the request that timed out in the queue never ran")
		assert.Equal(t, http.StatusOK, post(h, one).Code)
	})
}

func TestAPassStopsWithItsRequest(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	m := model{apply: func(tape *graph.Tape, in ...graph.Tensor) []graph.Tensor {
		giveUp()
		return []graph.Tensor{ops.Exp(tape.Watch(in[0]))}
	}}
	_, err := m.run(ctx, []graph.Tensor{graph.Scalar(1.0)})
	assert.ErrorIs(t, err, context.Canceled)
}

// A watchedListener tells when it is closed.
type watchedListener struct {
	net.Listener
	closed chan struct{}
}

func (l watchedListener) Close() error {
	defer close(l.closed)
	return l.Listener.Close()
}

func TestShuttingDownFinishesTheRequestInProgress(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	listener, ended := watchedListener{inner, make(chan struct{})}, make(chan error, 1)
	ctx, shutDown := context.WithCancel(t.Context())
	defer shutDown()
	m := echo(graph.Float32, func() {
		shutDown()
		<-listener.closed
		assert.Empty(t, ended)
	})
	go func() { ended <- serve(ctx, listener, newHandler(m, ample), ample.time) }()

	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Post("http://"+inner.Addr().String()+"/predict", "application/json", strings.NewReader(one))
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.JSONEq(t, one, string(body))
	assert.NoError(t, <-ended)
}
