package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	family("convert", func() {
		for _, t := range widths {
			roundBytes(t)
			halves(t)
			hadamard(t)
		}
	})
}

const (
	roundSignature    = "func(dst []int8, src []float32, scale, limit float32)"
	toHalfSignature   = "func(dst []uint16, src []float32)"
	fromHalfSignature = "func(dst []float32, src []uint16)"
	convertDoc        = "converts a multiple of 16 elements."
	hadamardSignature = "func(x []float32)"
	hadamardDoc       = "transforms each 64 elements, nearest pairs first."
)

// eachConversion runs body on every 16 elements of dst and src, whose elements have these sizes.
func eachConversion(dstSize, srcSize int, body func(dst, src Mem)) {
	dst, src := base("dst"), base("src")
	eachStep(length("src"), "step", floatStep, func() {
		PREFETCHT0(Mem{Base: src, Disp: streamAhead})
		body(Mem{Base: dst}, Mem{Base: src})
		ADDQ(U8(floatStep*dstSize), dst)
		ADDQ(U8(floatStep*srcSize), src)
	})
	ret()
}

func roundBytes(t target) {
	t.kernel("RoundBytes", roundSignature, convertDoc)
	scale, most, least := t.broadcast("scale"), t.broadcast("limit"), t.zero()
	VSUBPS(most, least, least)
	// VMINPS and VMAXPS pass NaN on from their first operand, and it converts to 0x80000000,
	// whose low byte is the zero that is wanted.
	round := func(from Mem) VecVirtual {
		v := t.vec()
		VMULPS(from, scale, v)
		VMINPS(v, most, v)
		VMAXPS(v, least, v)
		VCVTPS2DQ(v, v)
		return v
	}
	eachConversion(1, 4, func(dst, src Mem) {
		first, bytes := round(src), XMM()
		if t.wide() {
			VPMOVDB(first, bytes)
		} else {
			const lowBytes, none = 0x0c080400, 0x80808080
			second := round(src.Offset(t.bytes))
			VPSHUFB(table(lowBytes, none, none, none, none, lowBytes, none, none), first, first)
			VPSHUFB(table(none, none, lowBytes, none, none, none, none, lowBytes), second, second)
			VPOR(second, first, first)
			VEXTRACTI128(U8(1), first, bytes)
			VPOR(first.AsX(), bytes, bytes)
		}
		VMOVDQU(bytes, dst)
	})
}

func halves(t target) {
	const toNearestEven = 0
	t.kernel("ToHalf", toHalfSignature, convertDoc)
	eachConversion(2, 4, func(dst, src Mem) {
		for i := 0; i < floatStep; i += t.lanes() {
			VCVTPS2PH(U8(toNearestEven), t.load(src.Offset(4*i)), dst.Offset(2*i))
		}
	})
	t.kernel("FromHalf", fromHalfSignature, convertDoc)
	eachConversion(4, 2, func(dst, src Mem) {
		for i := 0; i < floatStep; i += t.lanes() {
			VMOVUPS(t.floats(half, src.Offset(2*i)), dst.Offset(4*i))
		}
	})
}

// butterflySigns returns, for each lane, -1 if it is the upper of a pair span apart, else 1.
func butterflySigns(lanes, span int) []uint32 {
	signs := make([]uint32, lanes)
	for lane := range signs {
		signs[lane] = math.Float32bits(float32(1 - 2*(lane/span%2)))
	}
	return signs
}

func hadamard(t target) {
	t.kernel("Hadamard64", hadamardSignature, hadamardDoc)
	signs := map[int]VecVirtual{}
	for span := 1; span < t.lanes(); span *= 2 {
		signs[span] = t.load(table(butterflySigns(t.lanes(), span)...))
	}
	x := base("x")
	eachStep(length("x"), "block", 64, func() {
		v := make([]VecVirtual, 64/t.lanes())
		for i := range v {
			t.prefetchStream(Mem{Base: x}, i)
			v[i] = t.load(Mem{Base: x, Disp: i * t.bytes})
			// Within a vector: partner + sign*self. The product is exact, so fusing changes no bit.
			for span := 1; span < t.lanes(); span *= 2 {
				VFMADD213PS(t.partners(v[i], span), signs[span], v[i])
			}
		}
		for span := 1; span < len(v); span *= 2 {
			for i := range v {
				if i&span == 0 {
					difference := t.vec()
					VSUBPS(v[i+span], v[i], difference)
					VADDPS(v[i+span], v[i], v[i])
					v[i+span] = difference
				}
			}
		}
		for i := range v {
			VMOVUPS(v[i], Mem{Base: x, Disp: i * t.bytes})
		}
		ADDQ(U32(4*64), x)
	})
	ret()
}

// partners returns v with lanes span apart swapped.
func (t target) partners(v VecVirtual, span int) VecVirtual {
	const swapNeighbours, swapPairs = 0xb1, 0x4e
	swapped := t.vec()
	switch {
	case span == 1:
		VPSHUFD(U8(swapNeighbours), v, swapped)
	case span == 2:
		VPSHUFD(U8(swapPairs), v, swapped)
	case !t.wide():
		VPERM2F128(U8(1), v, v, swapped)
	case span == 4:
		VSHUFF32X4(U8(swapNeighbours), v, v, swapped)
	default:
		VSHUFF32X4(U8(swapPairs), v, v, swapped)
	}
	return swapped
}
