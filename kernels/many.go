package kernels

import (
	"github.com/winnow/winnow/asm"
	"github.com/winnow/winnow/cpu"
)

// manyRows is the fewest rows that the one-against-many assembly takes.
const manyRows = 4

// Dots sets out[i] to the inner product of q and row i of rows, which holds whole rows of len(q)
// elements. The last bits of a result depend on the processor.
func Dots(q, rows, out []float32) { many(q, rows, nil, out, false) }

// Distances is Dots for squared distances.
func Distances(q, rows, out []float32) { many(q, rows, nil, out, true) }

// DotsHalf is Dots for rows of float16.
func DotsHalf(q []float32, rows []uint16, out []float32) { many(q, nil, rows, out, false) }

// many reads whichever of singles and halves is not empty.
func many(q, singles []float32, halves []uint16, out []float32, distance bool) {
	dim, elements := len(q), len(singles)+len(halves)
	require(dim > 0 && elements%dim == 0, "rows must hold whole rows of len(q) elements")
	count := elements / dim
	require(len(out) >= count, "out needs an element for each row")
	for at := 0; at < count; {
		n := piece(count-at, 4*dim)
		s, h := singles[min(at*dim, len(singles)):], halves[min(at*dim, len(halves)):]
		switch {
		case dim < floatStep || cpu.Active().Level == cpu.Generic:
			manyGeneric(q, s, h, out[at:at+n], distance)
		case n < manyRows:
			// With a stride of zero the assembly scores one row four times.
			var same [manyRows]float32
			manyPiece(q, s, h, 0, same[:], distance)
			out[at], n = same[0], 1
		default:
			manyPiece(q, s, h, dim, out[at:at+n], distance)
		}
		at += n
	}
}

//go:noinline
func manyPiece(q, singles []float32, halves []uint16, stride int, out []float32, distance bool) {
	switch level, half := cpu.Active().Level, len(halves) > 0; {
	case level == cpu.AVX512 && half:
		asm.DotsHalfAVX512(q, halves, 2*stride, out)
	case level == cpu.AVX512 && distance:
		asm.DistancesAVX512(q, singles, 4*stride, out)
	case level == cpu.AVX512:
		asm.DotsAVX512(q, singles, 4*stride, out)
	case level == cpu.AVX2 && half:
		asm.DotsHalfAVX2(q, halves, 2*stride, out)
	case level == cpu.AVX2 && distance:
		asm.DistancesAVX2(q, singles, 4*stride, out)
	case level == cpu.AVX2:
		asm.DotsAVX2(q, singles, 4*stride, out)
	case level == cpu.NEON && half:
		asm.DotsHalfNEON(q, halves, 2*stride, out)
	case level == cpu.NEON && distance:
		asm.DistancesNEON(q, singles, 4*stride, out)
	case level == cpu.NEON:
		asm.DotsNEON(q, singles, 4*stride, out)
	}
}

func manyGeneric(q, singles []float32, halves []uint16, out []float32, distance bool) {
	for i := range out {
		var sum float32
		switch {
		case len(halves) > 0:
			for d, x := range halves[i*len(q):][:len(q)] {
				sum += q[d] * fromHalf(x)
			}
		case distance:
			for d, x := range singles[i*len(q):][:len(q)] {
				sum += (q[d] - x) * (q[d] - x)
			}
		default:
			for d, x := range singles[i*len(q):][:len(q)] {
				sum += q[d] * x
			}
		}
		out[i] = sum
	}
}
