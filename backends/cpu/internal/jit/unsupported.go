//go:build !(((unix || windows) && amd64) || ((linux || (darwin && !ios)) && arm64)) || nojit

package jit

import "errors"

func mapSealed([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }

func unmap([]byte) error { return errors.ErrUnsupported }

func publish([]byte) {}

func enter(*byte, *Frame) { panic("jit: Call of a Kernel that did not come from Load") }
