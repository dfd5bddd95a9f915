package graph

// A Stateful has state, other than a model's variables, that a checkpoint saves and restores.
type Stateful interface {
	// State returns every piece of the state, also those that have not been made yet, so that the
	// names, types and shapes never depend on how far training has got.
	State() map[string]Tensor
	// PrepareState checks the values of a state whose names, types and shapes are those that State
	// gives. It changes nothing: commit does that, and cannot fail.
	PrepareState(state map[string]Tensor) (commit func(), err error)
}
