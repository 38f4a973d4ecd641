package kernels

import (
	"github.com/winnow/winnow/asm"
	"github.com/winnow/winnow/cpu"
)

const (
	// floatStep is the multiple of elements that the float32 assembly takes; Go does the rest.
	floatStep = 16
	// floatPiece is the most elements in one assembly call: some microseconds from memory.
	floatPiece = 16 << 10
)

// Select writes to out the positions of the values that are not below threshold, in order, and
// returns how many there are. NaN is kept. out must be as long as values.
func Select(values []float32, threshold float32, out []uint32) int {
	require(len(out) >= len(values), "Select needs len(out) >= len(values)")
	count, whole := 0, len(values)&^(floatStep-1)
	for at := 0; at < whole; at += floatPiece {
		count += selectPiece(values[at:min(at+floatPiece, whole)], threshold, at, out[count:])
	}
	return count + selectGeneric(values[whole:], threshold, whole, out[count:])
}

//go:noinline
func selectPiece(values []float32, threshold float32, first int, out []uint32) int {
	switch cpu.Active().Level {
	case cpu.AVX512:
		return asm.SelectAVX512(values, threshold, first, out)
	case cpu.AVX2:
		return asm.SelectAVX2(values, threshold, first, out)
	}
	return selectGeneric(values, threshold, first, out)
}

func selectGeneric(values []float32, threshold float32, first int, out []uint32) int {
	count := 0
	for i, v := range values {
		if !(v < threshold) {
			out[count] = uint32(first + i)
			count++
		}
	}
	return count
}
