// Package models has the networks that the benchmarks and the examples share. Each mirrors its
// namesake in bench/peers/models.py, down to the names and the order of its parameters.
package models
