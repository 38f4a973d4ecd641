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
		}
	})
}

// Predicates of VCMPPS.
const (
	equal   = 0x00
	notLess = 0x15 // true for NaN
	ordered = 0x07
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
	t.kernel("Select", "func(values []float32, threshold float32, first int, out []uint32) int",
		"writes first+i for each value not below threshold. len(values) is a positive multiple of 16.")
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
