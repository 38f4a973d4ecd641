package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	family("select", func() {
		for _, t := range widths {
			selectAbove(t)
			argMax(t)
			maxAbs(t)
		}
	})
}

// Predicates of VCMPPS.
const (
	equal   = 0x00
	notLess = 0x15 // true for NaN
)

// compare returns a bit for each lane where "a predicate b" holds.
func (t target) compare(predicate uint8, a VecVirtual, b Op) GPVirtual {
	bits := GP64()
	if t.wide() {
		mask := K()
		VCMPPS(U8(predicate), b, a, mask)
		KMOVW(mask, bits.As32())
	} else {
		mask := t.vec()
		VCMPPS(U8(predicate), b, a, mask)
		VMOVMSKPS(mask, bits.As32())
	}
	return bits
}

func selectAbove(t target) {
	t.kernel("Select", selectSignature, selectDoc)
	values, left, position, out := base("values"), length("values"), integer("first"), base("out")
	threshold, count := t.vec(), GP64()
	VBROADCASTSS(address("threshold"), threshold)
	XORL(count.As32(), count.As32())

	// Few values pass, so the bits of 64 are gathered and visited: one hard branch for them all.
	for _, step := range []struct {
		name string
		size int
	}{{"word", 64}, {"rest", 16}} {
		Label(step.name)
		CMPQ(left, U8(step.size))
		JB(LabelRef(step.name + "Done"))
		for i := range step.size / t.lanes() {
			t.prefetchStream(Mem{Base: values}, i)
		}
		passed := t.compare(notLess, t.load(Mem{Base: values}), threshold)
		for i := t.lanes(); i < step.size; i += t.lanes() {
			bits := t.compare(notLess, t.load(Mem{Base: values, Disp: 4 * i}), threshold)
			SHLQ(U8(i), bits)
			ORQ(bits, passed)
		}
		TESTQ(passed, passed)
		JZ(LabelRef(step.name + "Next"))
		Label(step.name + "Bit")
		at := GP64()
		TZCNTQ(passed, at)
		ADDQ(position, at)
		MOVL(at.As32(), Mem{Base: out, Index: count, Scale: 4})
		INCQ(count)
		BLSRQ(passed, passed)
		JNZ(LabelRef(step.name + "Bit"))
		Label(step.name + "Next")
		ADDQ(U32(4*step.size), values)
		ADDQ(U8(step.size), position)
		SUBQ(U8(step.size), left)
		JMP(LabelRef(step.name))
		Label(step.name + "Done")
	}
	Store(count, ReturnIndex(0))
	ret()
}

// greatest folds the slice values with pick, which gets a running maximum to update and where to
// read. It returns the result in the first lane. start must lose to every value.
func (t target) greatest(start uint32, pick func(from Mem, best VecVirtual), merge adder) Register {
	// Four maxima hide the latency of one.
	best := []VecVirtual{t.splat(start), t.splat(start), t.splat(start), t.splat(start)}
	values, left := base("values"), length("values")
	eachStep(left, "long", len(best)*t.lanes(), func() {
		for i, b := range best {
			pick(Mem{Base: values, Disp: i * t.bytes}, b)
		}
		ADDQ(U32(len(best)*t.bytes), values)
	})
	eachStep(left, "short", t.lanes(), func() {
		pick(Mem{Base: values}, best[0])
		ADDQ(U8(t.bytes), values)
	})
	merge(best[1], best[0], best[0])
	merge(best[3], best[2], best[2])
	merge(best[2], best[0], best[0])
	quad, other := t.foldTo128(best[0], merge), XMM()
	for _, swap := range []uint8{0x4e, 0xb1} {
		VPSHUFD(U8(swap), quad, other)
		merge(other, quad, quad)
	}
	return quad
}

// eachStep runs body while size can be taken from left.
func eachStep(left Register, label string, size int, body func()) {
	CMPQ(left, U8(size))
	JB(LabelRef(label + "Done"))
	Label(label)
	body()
	SUBQ(U8(size), left)
	CMPQ(left, U8(size))
	JAE(LabelRef(label))
	Label(label + "Done")
}

// prefetchStream prefetches ahead of vector number i of a stream, once for each cache line.
func (t target) prefetchStream(stream Mem, i int) {
	if i*t.bytes%cacheLine == 0 {
		PREFETCHT0(stream.Offset(i*t.bytes + streamAhead))
	}
}

const (
	minusInfinity   = 0xff800000
	selectSignature = "func(values []float32, threshold float32, first int, out []uint32) int"
	selectDoc       = "writes first+i for each value not below threshold. len(values) is a multiple of 16."
	argMaxSignature = "func(values []float32) int"
	argMaxDoc       = "finds the first maximum of a positive multiple of 16 values, or -1 if all are NaN."
	maxAbsSignature = "func(values []float32) uint32"
	maxAbsDoc       = "returns the greatest bits, signs cleared, of a multiple of 16 values."
)

func argMax(t target) {
	t.kernel("ArgMax", argMaxSignature, argMaxDoc)
	// VMAXPS returns its first operand, in Go's order, when either is NaN.
	best := t.vec()
	VBROADCASTSS(t.greatest(minusInfinity, func(from Mem, b VecVirtual) { VMAXPS(b, t.load(from), b) }, VMAXPS), best)
	values, count, at := base("values"), length("values"), GP64()
	XORL(at.As32(), at.As32())
	Label("find")
	found := t.compare(equal, best, Mem{Base: values, Index: at, Scale: 4})
	if !t.wide() {
		upper := t.compare(equal, best, Mem{Base: values, Index: at, Scale: 4, Disp: t.bytes})
		SHLQ(U8(t.lanes()), upper)
		ORQ(upper, found)
	}
	TZCNTQ(found, found)
	JCC(LabelRef("found"))
	ADDQ(U8(floatStep), at)
	CMPQ(at, count)
	JB(LabelRef("find"))
	MOVQ(I32(-1), at)
	XORL(found.As32(), found.As32())
	Label("found")
	ADDQ(found, at)
	Store(at, ReturnIndex(0))
	ret()
}

func maxAbs(t target) {
	t.kernel("MaxAbs", maxAbsSignature, maxAbsDoc)
	magnitude := t.splat(0x7fffffff)
	VMOVSS(t.greatest(0, func(from Mem, best VecVirtual) {
		v := t.vec()
		t.and(from, magnitude, v)
		VPMAXSD(v, best, best)
	}, VPMAXSD), resolve(ReturnIndex(0)))
	ret()
}
