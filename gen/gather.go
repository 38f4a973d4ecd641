package main

import (
	"fmt"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The kernels over a list of rows share these parameters. Row r starts at records[r*stride].
// Prefetching runs ahead rows in front, and reach is the offset of a byte in a row's last cache
// line. They return false, having read nothing outside records, if a row is out of range.
const gatherParameters = "records []byte, stride, ahead, reach int, rows []uint32"

const (
	cacheLine = 64
	// group is how many rows are in flight: their addresses fill the spare general registers.
	group = 8
)

// runs is how many stretches of a list are read side by side. Lists often hold consecutive rows, and
// memory serves several streams faster than one.
const runs = 4

// A walk goes through a list in blocks of size rows, which are a few from each run. The last runs overlap
// those before them, and so does the last block, so there is no tail. The list has at least size rows.
type walk struct {
	size int
	at   Register // the block's place in each run
	// On the stack: where each run starts in the list, the last block's place, and the greatest
	// offset at which a row may start.
	starts, last, lastRow Mem
}

// grain is how many rows a block has from each run.
func (w *walk) grain() int { return w.size / runs }

func newWalk(size int) *walk {
	w := &walk{size: size, at: GP64(), starts: AllocLocal(8 * runs)}
	limit, run, lastStart := length("records"), length("rows"), length("rows")
	SUBQ(address("stride"), limit)
	JS(LabelRef("refuse"))
	w.lastRow = spilled(limit)
	ADDQ(U8(runs-1), run)
	SHRQ(U8(bits.Len(runs-1)), run)
	SUBQ(run, lastStart)
	for i := range runs {
		start := GP64()
		IMUL3Q(U32(i), run, start)
		CMPQ(start, lastStart)
		CMOVQHI(lastStart, start)
		LEAQ(Mem{Base: base("rows"), Index: start, Scale: 4}, start)
		MOVQ(start, w.starts.Offset(8*i))
	}
	SUBQ(U8(w.grain()), run)
	w.last = spilled(run)
	XORQ(w.at, w.at)
	return w
}

// eachBlock runs body on every block, and ends the kernel.
func (w *walk) eachBlock(body func()) {
	Label("block")
	body()
	CMPQ(w.at, w.last)
	JAE(LabelRef("done"))
	ADDQ(U8(w.grain()), w.at)
	w.clamp(w.at)
	JMP(LabelRef("block"))

	for i, label := range []string{"refuse", "done"} {
		Label(label)
		ok := GP32()
		MOVL(U32(i), ok)
		Store(ok.As8(), ReturnIndex(0))
		ret()
	}
}

// clamp holds a place to that of the last block.
func (w *walk) clamp(at Register) {
	CMPQ(at, w.last)
	CMOVQHI(w.last, at)
}

// listed returns where a place in a run lies in the list.
func (w *walk) listed(run int, at Register) Mem {
	start := GP64()
	MOVQ(w.starts.Offset(8*run), start)
	return Mem{Base: start, Index: at, Scale: 4}
}

// eachListed hands use where in the list each row of the block at a place lies.
func (w *walk) eachListed(at Register, use func(i int, row Mem)) {
	for run := range runs {
		first := w.listed(run, at)
		for i := range w.grain() {
			use(run*w.grain()+i, first.Offset(4*i))
		}
	}
}

// checked returns where a listed row starts, or refuses it.
func (w *walk) checked(listed Mem, records, stride Op) Register {
	row := rowOffset(listed, stride)
	CMPQ(row, w.lastRow)
	JA(LabelRef("refuse"))
	ADDQ(records, row)
	return row
}

// eachAddress checks the rows of the block, and hands over where each starts.
func (w *walk) eachAddress(use func(i int, row Register)) {
	records, stride := base("records"), integer("stride")
	w.eachListed(w.at, func(i int, listed Mem) { use(i, w.checked(listed, records, stride)) })
}

// store writes the 32-bit results of a group of the block's rows, from number first on, to their places in out.
func (w *walk) store(results VecVirtual, first int) {
	toOut, upper := base("out"), XMM()
	SUBQ(resolve(Param("rows").Base()), toOut)
	LEAQ(Mem{Base: toOut, Index: w.at, Scale: 4}, toOut)
	VEXTRACTI128(U8(1), results, upper)
	for i := 0; i < group; i += w.grain() {
		half, to := []Register{results.AsX(), upper}[i/4], w.listed((first+i)/w.grain(), toOut)
		switch to.Scale = 1; {
		case w.grain() == 4:
			VMOVUPS(half, to)
		case i%4 == 0:
			VMOVLPS(half, to)
		default:
			VMOVHPS(half, to)
		}
	}
}

// lead returns how many places prefetching leads by in each run.
func lead() Register {
	places := integer("ahead")
	SHRQ(U8(bits.Len(runs-1)), places)
	return places
}

// prefetchUpTo prefetches whole blocks from place next on, up to the one at goal, and moves next past them.
func (w *walk) prefetchUpTo(next, goal Register) {
	records, stride, reach := base("records"), integer("stride"), integer("reach")
	ADDQ(U8(w.grain()), goal)
	Label("prefetch")
	CMPQ(next, goal)
	JAE(LabelRef("prefetched"))
	w.clamp(next)
	TESTQ(reach, reach)
	JNZ(LabelRef("longRows"))
	w.eachListed(next, func(_ int, listed Mem) { PREFETCHT0(Mem{Base: records, Index: rowOffset(listed, stride), Scale: 1}) })
	ADDQ(U8(w.grain()), next)
	JMP(LabelRef("prefetch"))

	Label("longRows")
	for run := range runs {
		list, end := GP64(), GP64()
		LEAQ(w.listed(run, next), list)
		LEAQ(Mem{Base: list, Disp: 4 * w.grain()}, end)
		prefetchRows(fmt.Sprint("run", run), records, stride, reach, list, end)
	}
	ADDQ(U8(w.grain()), next)
	JMP(LabelRef("prefetch"))
	Label("prefetched")
}

// eachFetchedBlock is eachBlock with prefetching between the blocks, which suits rows of a line or two.
func (w *walk) eachFetchedBlock(body func()) {
	fetched := spilled(w.at)
	w.eachBlock(func() {
		next, goal := GP64(), lead()
		MOVQ(fetched, next)
		ADDQ(w.at, goal)
		w.clamp(goal)
		w.prefetchUpTo(next, goal)
		MOVQ(next, fetched)
		body()
	})
}

// prefetchRows prefetches every line of the rows listed from list up to end, at least one. Each row takes as
// many steps however it lies across lines, since a count that varied would be mispredicted.
func prefetchRows(label string, records, stride, reach, list, end Register) {
	until(label+"Row", list, end, 4, func() {
		line, last := rowOffset(Mem{Base: list}, stride), GP64()
		ADDQ(records, line)
		LEAQ(Mem{Base: line, Index: reach, Scale: 1}, last)
		until(label+"Line", line, last, cacheLine, func() { PREFETCHT0(Mem{Base: line}) })
		PREFETCHT0(Mem{Base: last})
	})
}

func rowOffset(row Mem, stride Op) Register {
	offset := GP64()
	MOVL(row, offset.As32())
	IMULQ(stride, offset)
	return offset
}

// zeros returns count new vector registers that hold zero.
func (t target) zeros(count int) []VecVirtual {
	vectors := make([]VecVirtual, count)
	for i := range vectors {
		vectors[i] = t.zero()
	}
	return vectors
}

// adder is VPADDD or VADDPS.
type adder func(...Op)

// sumQuads turns four vectors into one whose every 128-bit lane holds that lane's four sums.
func (t target) sumQuads(v []VecVirtual, add adder) VecVirtual {
	merge := func(low, high func(...Op), a, b VecVirtual) VecVirtual {
		sum := t.vec()
		low(b, a, sum)
		high(b, a, a)
		add(a, sum, sum)
		return sum
	}
	return merge(VPUNPCKLQDQ, VPUNPCKHQDQ,
		merge(VPUNPCKLDQ, VPUNPCKHDQ, v[0], v[1]), merge(VPUNPCKLDQ, VPUNPCKHDQ, v[2], v[3]))
}

// foldTo256 adds the upper half of a 512-bit vector to the lower. A narrower one stays as it is.
func (t target) foldTo256(v VecVirtual, add adder) Register {
	if t.wide() {
		upper := YMM()
		VEXTRACTI64X4(U8(1), v, upper)
		add(upper, v.AsY(), v.AsY())
	}
	return v.AsY()
}

// foldTo128 adds up the 128-bit lanes of v.
func (t target) foldTo128(v VecVirtual, add adder) Register {
	upper := XMM()
	VEXTRACTI128(U8(1), t.foldTo256(v, add), upper)
	add(upper, v.AsX(), v.AsX())
	return v.AsX()
}

// joinQuads adds up the lanes of two results of sumQuads, giving eight integers.
func (t target) joinQuads(first, second VecVirtual) VecVirtual {
	a, b := t.foldTo256(first, VPADDD), t.foldTo256(second, VPADDD)
	sums, crossed := YMM(), YMM()
	VPERM2I128(U8(0x21), b, a, crossed)
	VPBLENDD(U8(0xf0), b, a, sums)
	VPADDD(crossed, sums, sums)
	return sums
}
