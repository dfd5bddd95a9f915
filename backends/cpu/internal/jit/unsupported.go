//go:build !amd64 || !(unix || windows) || nojit

package jit

import "errors"

func mapSealed([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }

func unmap([]byte) error { return errors.ErrUnsupported }

func enter(*byte, *Frame) { panic("jit: Call of a Kernel that did not come from Load") }
