// Package checkpoint saves a model and the state of its training in one safetensors file, from
// which a run goes on with the same bits as if it had never stopped.
//
//	err := checkpoint.Save("run.safetensors", model, optimizer, loader)
//	err = checkpoint.Load("run.safetensors", model, optimizer, loader) // to resume
//	err = checkpoint.Load("run.safetensors", model)                    // to predict
//
// Each argument after the path is a part: a [graph.Stateful], or else a model, which is anything
// in which [layers.Vars] finds variables. The first model's variables are stored under their plain
// paths, as PyTorch names them. Any other part's tensors lie in a folder named after its type, as
// in "optimizer/"; a second part of a kind gets "optimizer2/" or "model2/", so parts of one kind
// must be given in the same order each time.
package checkpoint
