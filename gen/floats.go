package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	family("floats", func() {
		for _, t := range widths {
			oneToMany(t, "Dots", single, false)
			oneToMany(t, "Distances", single, true)
			oneToMany(t, "DotsHalf", half, false)
			for _, e := range []element{single, half} {
				exact(t, "ExactDot", e, false)
				exact(t, "ExactDistance", e, true)
			}
		}
	})
}

// element is how a row stores its numbers.
type element struct {
	suffix, goType string
	size           int
}

var (
	single = element{"", "float32", 4}
	half   = element{"Half", "uint16", 2}
)

const (
	// floatStep is how many elements the float loops take at a time.
	floatStep = 16
	// manyRows is how many rows share each load of the query.
	manyRows = 4
	// streamAhead is the least that prefetching leads a stream by: memory's latency times its bandwidth.
	streamAhead = 4096
)

// floats returns an operand for a vector of elements as float32.
func (t target) floats(e element, from Mem) Op {
	if e == single {
		return from
	}
	v := t.vec()
	VCVTPH2PS(from, v)
	return v
}

func manySignature(e element) string {
	return fmt.Sprintf("func(q []float32, rows []%s, stride int, out []float32)", e.goType)
}

const manyDoc = "scores at least 4 rows, stride bytes apart, against at least 16 dimensions."

func oneToMany(t target, name string, e element, distance bool) {
	t.kernel(name, manySignature(e), manyDoc)
	q, dim, stride, out, last := base("q"), length("q"), integer("stride"), base("out"), length("out")
	at, whole, masks := GP64(), GP64(), GP64()
	XORL(at.As32(), at.As32())
	SUBQ(U8(manyRows), last)
	MOVQ(dim, whole)
	ANDQ(I8(-floatStep), whole)
	// The last step overlaps the one before it, and a window on this table masks the overlap.
	window, rest := make([]uint32, 2*floatStep), GP64()
	for i := range floatStep {
		window[floatStep+i] = ^uint32(0)
	}
	LEAQ(table(window...), masks)
	MOVQ(dim, rest)
	SUBQ(whole, rest)
	LEAQ(Mem{Base: masks, Index: rest, Scale: 4}, masks)

	Label("block")
	rows := []Register{GP64(), GP64(), GP64(), GP64()}
	MOVQ(at, rows[0])
	IMULQ(stride, rows[0])
	ADDQ(resolve(Param("rows").Base()), rows[0])
	for i := 1; i < manyRows; i++ {
		LEAQ(Mem{Base: rows[i-1], Index: stride, Scale: 1}, rows[i])
	}
	coming, i := GP64(), GP64()
	LEAQ(Mem{Base: rows[manyRows-1], Index: stride, Scale: 1, Disp: streamAhead}, coming)
	XORL(i.As32(), i.As32())
	sums := t.zeros(manyRows * floatStep / t.lanes())
	step := func(masked bool) {
		for part := range floatStep / t.lanes() {
			values, mask := t.load(Mem{Base: q, Index: i, Scale: 4, Disp: part * t.bytes}), Mem{Base: masks, Disp: part * t.bytes}
			if masked {
				t.and(mask, values, values)
			}
			for r, row := range rows {
				sum := sums[part*manyRows+r]
				x := t.floats(e, Mem{Base: row, Index: i, Scale: uint8(e.size), Disp: part * t.lanes() * e.size})
				if masked {
					kept := t.load(mask)
					t.and(x, kept, kept)
					x = kept
				}
				if distance {
					difference := t.vec()
					VSUBPS(x, values, difference)
					VFMADD231PS(difference, difference, sum)
				} else {
					VFMADD231PS(x, values, sum)
				}
			}
		}
	}
	Label("step")
	// Hardware prefetchers lose four short streams, so the next block is fetched as one.
	for line := range e.size {
		PREFETCHT0(Mem{Base: coming, Disp: line * cacheLine})
	}
	ADDQ(U32(e.size*cacheLine), coming)
	step(false)
	ADDQ(U8(floatStep), i)
	CMPQ(i, whole)
	JB(LabelRef("step"))
	CMPQ(i, resolve(Param("q").Len()))
	JE(LabelRef("sum"))
	MOVQ(resolve(Param("q").Len()), i)
	SUBQ(U8(floatStep), i)
	step(true)

	Label("sum")
	for r, sum := range sums[manyRows:] {
		VADDPS(sum, sums[r], sums[r])
	}
	VMOVUPS(t.foldTo128(t.sumQuads(sums, VADDPS), VADDPS), Mem{Base: out, Index: at, Scale: 4})
	CMPQ(at, last)
	JAE(LabelRef("done"))
	ADDQ(U8(manyRows), at)
	CMPQ(at, last)
	CMOVQHI(last, at)
	JMP(LabelRef("block"))
	Label("done")
	ret()
}

func exactSignature(e element) string {
	return fmt.Sprintf("func(q []float64, row []%s) (sum, squares float64)", e.goType)
}

const exactDoc = "sums a positive multiple of 16 elements, in 16 lanes folded by halves."

// exact keeps the lane order of kernels.exactGeneric. A distance returns zero for squares.
func exact(t target, name string, e element, distance bool) {
	t.kernel(name+e.suffix, exactSignature(e), exactDoc)
	q, row, dim, i := base("q"), base("row"), length("q"), GP64()
	XORL(i.As32(), i.As32())
	lanes := t.bytes / 8
	sums, squares := t.zeros(floatStep/lanes), t.zeros(floatStep/lanes)
	Label("step")
	for part := range sums {
		x, from := t.vec(), Mem{Base: row, Index: i, Scale: uint8(e.size), Disp: part * lanes * e.size}
		if e == half {
			narrow := x.AsX()
			if t.wide() {
				narrow = x.AsY()
			}
			VCVTPH2PS(from, narrow)
			VCVTPS2PD(narrow, x)
		} else {
			VCVTPS2PD(from, x)
		}
		values := Mem{Base: q, Index: i, Scale: 8, Disp: part * t.bytes}
		if distance {
			VSUBPD(values, x, x)
			VMULPD(x, x, x)
			VADDPD(x, sums[part], sums[part])
		} else {
			VFMADD231PD(values, x, sums[part])
			VFMADD231PD(x, x, squares[part])
		}
	}
	ADDQ(U8(floatStep), i)
	CMPQ(i, dim)
	JB(LabelRef("step"))
	for result, v := range [][]VecVirtual{sums, squares} {
		foldHalves(v, func(low, high VecVirtual) { VADDPD(high, low, low) })
		pair, upper := t.foldTo128(v[0], VADDPD), XMM()
		VUNPCKHPD(pair, pair, upper)
		VADDSD(upper, pair, pair)
		VMOVSD(pair, resolve(ReturnIndex(result)))
	}
	ret()
}

// foldHalves merges the upper half of v into the lower until v[0] is left.
func foldHalves[T any](v []T, merge func(low, high T)) {
	for ; len(v) > 1; v = v[:len(v)/2] {
		for i, high := range v[len(v)/2:] {
			merge(v[i], high)
		}
	}
}
