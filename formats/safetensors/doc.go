// Package safetensors reads and writes named tensors in the safetensors format: the length of a
// JSON header as a little-endian uint64, the header, and the tensors' elements end to end.
//
// [Decode] checks every size in the header against the data before it allocates a tensor, so it
// may be given files from anywhere. To save and load a model, see package checkpoint.
package safetensors
