package backends

// Uniform returns number i of the random sequence named by key, as a float of type d in [0, 1).
// The sequence is SplitMix64's, so any element can be had without the ones before it.
func Uniform(d DType, key uint64, i int) float64 {
	bits := [...]int{Float16: 11, BFloat16: 8, Float32: 24, Float64: 53}[d]
	return float64(int64(Mix(key, uint64(i))>>(64-bits))) / float64(int64(1)<<bits)
}

// Mix returns the 64 random bits at a position in the sequence named by key.
func Mix(key, position uint64) uint64 {
	z := key + (position+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
