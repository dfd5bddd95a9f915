// Package interrupt lets a cancelled pass stop the plan that it is running.
package interrupt

import "errors"

// A Signal is closed when a run is no longer wanted, as a context's Done channel is. A nil one never is.
type Signal <-chan struct{}

// Due reports whether s has been closed.
func (s Signal) Due() bool {
	if s == nil {
		return false
	}
	select {
	case <-s:
		return true
	default:
		return false
	}
}

// Err is the error of a run that has given up because of its [Signal]. Its outputs may hold anything.
var Err = errors.New("the run was interrupted")
