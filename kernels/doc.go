// Package kernels holds the inner loops of search: vector arithmetic, code scoring, selection
// and posting decoding.
//
// Each kernel runs as AVX-512, AVX2, NEON or pure Go, as package cpu decides, and gives the same
// bits on all of them unless its comment says otherwise. Kernels do not allocate. They check
// lengths and row numbers, and panic on a mismatch as an index out of range would.
//
// The scheduler cannot interrupt assembly, so long inputs are cut into pieces, and each piece goes
// through a Go function that is not inlined, whose entry is a point of preemption.
package kernels

// require panics with the broken rule unless ok.
func require(ok bool, rule string) {
	if !ok {
		panic("kernels: " + rule)
	}
}
