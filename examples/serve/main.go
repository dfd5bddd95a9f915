// Serve answers HTTP requests on the loopback address with an ONNX model: the one that -model names, or a
// built-in reader of digits. Ctrl-C or SIGTERM lets the requests in progress finish, and then ends it.
//
//	go run ./examples/serve [-model FILE] [-port N]
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	_ "github.com/tapir/tapir/backends/cuda"   // for TAPIR_DEVICE=cuda
	_ "github.com/tapir/tapir/backends/opencl" // for TAPIR_DEVICE=opencl
	"github.com/tapir/tapir/formats/onnx"
)

//go:generate go run train.go
//go:embed digits.onnx
var builtIn embed.FS

func main() {
	var l limits
	path := flag.String("model", "", "an ONNX `file` (default: a built-in reader of digits)")
	port := flag.Int("port", 8080, "the port on 127.0.0.1 to listen at, or 0 for any that is free")
	flag.Int64Var(&l.bytes, "max-bytes", 8<<20, "the largest request")
	flag.IntVar(&l.requests, "max-requests", 64, "how many requests may be in progress; more are refused")
	flag.IntVar(&l.passes, "max-passes", runtime.GOMAXPROCS(0), "how many of them may run the model at once")
	flag.DurationVar(&l.time, "timeout", 10*time.Second, "how long a request may take")
	flag.Parse()

	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	if err := run(ctx, *path, *port, l); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path string, port int, l limits) error {
	if l.bytes < 1 || l.requests < 1 || l.passes < 1 || l.time <= 0 {
		return errors.New("-max-bytes, -max-requests, -max-passes and -timeout must be positive")
	}
	m, err := load(path)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return err
	}
	fmt.Printf("serving %v → %v at http://%s/predict\n", m.Inputs, m.Outputs, listener.Addr())
	return serve(ctx, listener, newHandler(model{m.Inputs, m.Outputs, m.Apply}, l), l.time)
}

func load(path string) (*onnx.Model, error) {
	if path == "" {
		return onnx.LoadFS(builtIn, "digits.onnx")
	}
	return onnx.Load(path)
}

// serve answers requests until ctx is done, and then those that have begun.
func serve(ctx context.Context, listener net.Listener, handler http.Handler, timeout time.Duration) error {
	server := &http.Server{Handler: handler, ReadTimeout: timeout, WriteTimeout: 2 * timeout, MaxHeaderBytes: 64 << 10}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), server.ReadTimeout+server.WriteTimeout)
	defer cancel()
	return server.Shutdown(grace)
}
