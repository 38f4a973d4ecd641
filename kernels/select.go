package kernels

import (
	"math"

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
	case cpu.NEON:
		return asm.SelectNEON(values, threshold, first, out)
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

// ArgMax returns the position of the first greatest value, passing over NaN. It returns 0 if every
// value is NaN, and -1 if there are none.
func ArgMax(values []float32) int {
	best := -1
	for at, n := 0, 0; at < len(values); at += n {
		n = nextPiece(len(values) - at)
		if i := argMaxPiece(values[at : at+n]); i >= 0 && (best < 0 || values[at+i] > values[best]) {
			best = at + i
		}
	}
	return min(max(best, 0), len(values)-1)
}

//go:noinline
func argMaxPiece(values []float32) int {
	switch levelFor(len(values)) {
	case cpu.AVX512:
		return asm.ArgMaxAVX512(values)
	case cpu.AVX2:
		return asm.ArgMaxAVX2(values)
	case cpu.NEON:
		return asm.ArgMaxNEON(values)
	}
	best, greatest := -1, float32(math.Inf(-1))
	for i, v := range values {
		if v > greatest || best < 0 && v == greatest {
			best, greatest = i, v
		}
	}
	return best
}

// MaxAbs returns the greatest magnitude in src: 0 if it is empty, and NaN if it holds one.
func MaxAbs(src []float32) float32 {
	// Without their signs, floats order as their bits do, with NaN on top.
	var greatest uint32
	for n := 0; len(src) > 0; src = src[n:] {
		n = nextPiece(len(src))
		greatest = max(greatest, maxAbsPiece(src[:n]))
	}
	return math.Float32frombits(greatest)
}

//go:noinline
func maxAbsPiece(values []float32) (greatest uint32) {
	switch levelFor(len(values)) {
	case cpu.AVX512:
		return asm.MaxAbsAVX512(values)
	case cpu.AVX2:
		return asm.MaxAbsAVX2(values)
	case cpu.NEON:
		return asm.MaxAbsNEON(values)
	}
	for _, v := range values {
		greatest = max(greatest, math.Float32bits(v)&math.MaxInt32)
	}
	return greatest
}
