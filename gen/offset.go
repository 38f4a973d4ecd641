package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	family("offset", func() {
		for _, t := range widths {
			measureOffset(t)
			roundOffset(t)
		}
	})
}

const (
	measureOffsetSignature = "func(halves []uint16, origin []float32) (greatest, squares float32)"
	measureOffsetDoc       = "returns the greatest magnitude and the sum of squares of a multiple of 64 differences."
	roundOffsetSignature   = "func(dst []int8, halves []uint16, origin []float32, factor float32)"
	roundOffsetDoc         = "rounds a multiple of 64 differences times factor, which must fit a byte."
)

// eachOffset hands body four vectors of halves less origin at a time.
func (t target) eachOffset(body func(differences []VecVirtual)) {
	halves, origin := base("halves"), base("origin")
	eachStep(length("halves"), "step", 4*t.lanes(), func() {
		differences := make([]VecVirtual, 4)
		for i := range differences {
			differences[i] = t.floats(half, Mem{Base: halves, Disp: i * t.bytes / 2}).(VecVirtual)
			VSUBPS(Mem{Base: origin, Disp: i * t.bytes}, differences[i], differences[i])
		}
		body(differences)
		ADDQ(U32(2*t.bytes), halves)
		ADDQ(U32(4*t.bytes), origin)
	})
}

func measureOffset(t target) {
	t.kernel("MeasureOffset", measureOffsetSignature, measureOffsetDoc)
	magnitude, greatest, squares := t.splat(0x7fffffff), t.zeros(4), t.zeros(4)
	t.eachOffset(func(differences []VecVirtual) {
		for i, v := range differences {
			VFMADD231PS(v, v, squares[i])
			t.and(magnitude, v, v)
			VPMAXSD(v, greatest[i], greatest[i])
		}
	})
	VMOVSS(t.acrossVectors(greatest, VPMAXSD), resolve(ReturnIndex(0)))
	VMOVSS(t.acrossVectors(squares, VADDPS), resolve(ReturnIndex(1)))
	ret()
}

func roundOffset(t target) {
	t.kernel("RoundOffset", roundOffsetSignature, roundOffsetDoc)
	// Packing works within 128-bit lanes, and this puts its groups of four bytes back in order.
	order := make([]uint32, t.lanes())
	for i := range order {
		order[i] = uint32(i%(t.lanes()/4)*4 + i/(t.lanes()/4))
	}
	dst, factor, unshuffle := base("dst"), t.broadcast("factor"), t.load(table(order...))
	t.eachOffset(func(v []VecVirtual) {
		for _, x := range v {
			VMULPS(factor, x, x)
			VCVTPS2DQ(x, x)
		}
		VPACKSSDW(v[1], v[0], v[0])
		VPACKSSDW(v[3], v[2], v[2])
		VPACKSSWB(v[2], v[0], v[0])
		VPERMD(v[0], unshuffle, v[0])
		t.move(v[0], Mem{Base: dst})
		ADDQ(U8(t.bytes), dst)
	})
	ret()
}
