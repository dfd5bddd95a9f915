// Package backends is the contract between tapir and the devices that compute for it.
//
// A [Program] is a list of primitive ops on tensors of known types. A [Device] compiles it into
// a [Plan], which then runs any number of times on new data. Everything else in tapir (layers,
// gradients, optimizers) is expressed in these primitives, so a device that implements them
// runs every model.
package backends
