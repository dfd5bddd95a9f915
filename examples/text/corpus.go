package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
)

// readText returns the characters of a file, or those of Newton's Opticks if path is "".
func readText(path string) ([]rune, error) {
	if path == "" {
		root, err := exec.Command("go", "env", "GOROOT").Output()
		if err != nil {
			return nil, fmt.Errorf("the default text comes with Go, so install that or give -data: %w", err)
		}
		path = filepath.Join(strings.TrimSpace(string(root)), "src", "testdata", "Isaac.Newton-Opticks.txt")
	}
	text, err := os.ReadFile(path)
	if err == nil && len(text) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	return []rune(string(text)), err
}

// split returns every window of the first nine tenths of text, and the rest in windows end to end.
func split(letters alphabet, text []rune, window int) (training, validation data.Dataset, err error) {
	cut := len(text) * 9 / 10
	if len(text)-cut <= window {
		return nil, nil, fmt.Errorf("the text has %d characters, and the model needs more than %d", len(text), 10*window)
	}
	ids, err := letters.encode(text)
	if err != nil {
		return nil, nil, err
	}
	return data.Windows(graph.New(ids[:cut]), window, 1), data.Windows(graph.New(ids[cut:]), window, window), nil
}

// An alphabet numbers the characters of a text, in rising order.
type alphabet []rune

func alphabetOf(text []rune) alphabet { return slices.Compact(slices.Sorted(slices.Values(text))) }

func (a alphabet) encode(text []rune) ([]int, error) {
	ids := make([]int, len(text))
	for i, letter := range text {
		var found bool
		if ids[i], found = slices.BinarySearch(a, letter); !found {
			return nil, fmt.Errorf("the text never has %q", letter)
		}
	}
	return ids, nil
}

func (a alphabet) decode(ids []int) string {
	text := make([]rune, len(ids))
	for i, id := range ids {
		text[i] = a[id]
	}
	return string(text)
}
