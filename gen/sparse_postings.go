package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The layout of kernels.Block.
const (
	blockCount  = 8
	blockRow    = 10
	blockWeight = 12
	blockBytes  = 16
)

// unpackTerm returns a term's offset and weight.
func unpackTerm(term Register) (offset, weight GPVirtual) {
	offset, weight = GP64(), GP64()
	MOVQ(Mem{Base: term}, offset)
	SHRQ(U8(16), offset)
	MOVWLZX(Mem{Base: term}, weight.As32())
	return offset, weight
}

// granuleOf returns the granule of the item at an address.
func granuleOf(item Register) GPVirtual {
	granule := GP64()
	MOVL(Mem{Base: item}, granule.As32())
	SHRL(U8(8), granule.As32())
	return granule
}

func prefetchItems() {
	avx2.kernel("PrefetchItems", "func(data []byte, terms []uint64, items []uint32, shift int)",
		"fetches, for each term and item, the byte at the term's offset plus the granule shifted left.")
	data, shift := base("data"), integer("shift")
	term, termsEnd := span("terms", 8)
	items, itemsEnd := span("items", 4)
	until("term", term, termsEnd, 8, func() {
		list, _ := unpackTerm(term)
		ADDQ(data, list)
		item := copyOf(items)
		until("item", item, itemsEnd, 4, func() {
			granule := granuleOf(item)
			SHLXQ(shift, granule, granule)
			PREFETCHT0(Mem{Base: list, Index: granule, Scale: 1})
		})
	})
	RET()
}

func prefetchBlocks() {
	avx2.kernel("PrefetchBlocks", "func(data []byte, blocks []byte)", "fetches the start of each block.")
	data, at := base("data"), GP64()
	block, end := span("blocks", 1)
	until("block", block, end, blockBytes, func() {
		MOVQ(Mem{Base: block}, at)
		PREFETCHT0(Mem{Base: data, Index: at, Scale: 1})
	})
	RET()
}

func prefetchBytes() {
	avx2.kernel("PrefetchBytes", "func(b []byte)", "fetches every line of b.")
	line, end := span("b", 1)
	ANDQ(I8(-64), line)
	until("line", line, end, 64, func() { PREFETCHT0(Mem{Base: line}) })
	RET()
}

func locateBlocks() {
	avx2.kernel("LocateBlocks",
		"func(rest *uint16, data []byte, granules int, postings int, terms []uint64, items []uint32, out []byte) int",
		"writes and fetches each block that is not empty, and takes its maximum from rest.")
	termsEnd, dataStart := AllocLocal(8), AllocLocal(8)
	term, end := span("terms", 8)
	MOVQ(end, termsEnd)
	MOVQ(base("data"), dataStart)
	rest, out := integer("rest"), base("out")

	Label("term")
	maxima, weight := unpackTerm(term)
	ADDQ(dataStart, maxima)
	low, high, postings := integer("granules"), GP64(), integer("postings")
	LEAQ(Mem{Base: low, Index: low, Scale: 2, Disp: 2}, high)
	for _, r := range []Register{low, high, postings} {
		ADDQ(maxima, r)
	}
	item, itemsEnd := span("items", 4)
	until("item", item, itemsEnd, 4, func() {
		granule, slot, bound := granuleOf(item), GP64(), GP64()
		MOVBLZX(Mem{Base: item}, slot.As32())
		MOVBLZX(Mem{Base: maxima, Index: granule, Scale: 1}, bound.As32())
		IMULL(weight.As32(), bound.As32())
		ADDL(U32(511), bound.As32())
		SHRL(U8(9), bound.As32())
		SUBW(bound.As16(), Mem{Base: rest, Index: slot, Scale: 2})
		SHLL(U8(6+16), slot.As32())

		first, count := GP64(), GP64()
		MOVWLZX(Mem{Base: low, Index: granule, Scale: 2}, first.As32())
		MOVWLZX(Mem{Base: low, Index: granule, Scale: 2, Disp: 2}, count.As32())
		SUBL(first.As32(), count.As32())
		ANDL(U32(255), count.As32())
		ORL(count.As32(), slot.As32())
		MOVL(slot.As32(), Mem{Base: out, Disp: blockCount})
		MOVL(weight.As32(), Mem{Base: out, Disp: blockWeight})

		SHRL(U8(10), granule.As32())
		MOVL(Mem{Base: high, Index: granule, Scale: 4}, granule.As32())
		SUBL(granule.As32(), first.As32())
		MOVWLZX(first.As16(), first.As32())
		ADDQ(granule, first)
		LEAQ(Mem{Base: postings, Index: first, Scale: 2}, first)
		// An empty block fetches a line that is in cache.
		TESTL(count.As32(), count.As32())
		CMOVQEQ(out, first)
		PREFETCHT0(Mem{Base: first})
		PREFETCHT0(Mem{Base: first, Disp: 31})
		SUBQ(dataStart, first)
		MOVQ(first, Mem{Base: out})
		ADDL(U32(255), count.As32())
		SHRL(U8(4), count.As32())
		ANDL(U8(blockBytes), count.As32())
		ADDQ(count, out)
	})
	ADDQ(U8(8), term)
	CMPQ(term, termsEnd)
	JB(LabelRef("term"))

	SUBQ(base("out"), out)
	SHRQ(U8(4), out)
	Store(out, ReturnIndex(0))
	RET()
}

// addBlocks decodes blocks a vector at a time into two queues, of places and of contributions, and
// then adds those in one long loop. A loop for each block would end in a hard branch every few postings.
func addBlocks(t target) {
	const (
		queued   = 384               // postings from which the queues are emptied
		capacity = queued + 256 + 32 // and a block more, and a vector
	)
	t.kernel("AddBlocks", "func(sums *uint16, data []byte, blocks []byte)",
		"adds the postings of the blocks that lie within data. It reads up to a vector past them.")
	places, gains := AllocLocal(2*capacity), AllocLocal(2*capacity)
	queue := func(m Mem, at Register, skip int) Mem { return m.Offset(2*skip).Idx(at, 2) }
	sums, data, size := integer("sums"), base("data"), length("data")
	block, blocksEnd := span("blocks", 1)
	zero, rowBits, slotBits, impactBits := t.zero(), t.splat(63*0x10001), t.splat(0x3fff*0x10001), t.splat(0x7f80*0x10001)
	filled := GP64()

	Label("fill")
	XORL(filled.As32(), filled.As32())
	Label("block")
	at, count, stop := GP64(), GP64(), GP64()
	MOVQ(Mem{Base: block}, at)
	MOVBLZX(Mem{Base: block, Disp: blockCount}, count.As32())
	LEAQ(Mem{Base: at, Index: count, Scale: 2}, stop)
	CMPQ(at, size)
	JA(LabelRef("next"))
	CMPQ(stop, size)
	JA(LabelRef("next"))
	first, weight := t.splatWord(Mem{Base: block, Disp: blockRow}), t.splatWord(Mem{Base: block, Disp: blockWeight})
	t.and(slotBits, first, first)
	VPSUBW(weight, zero, weight)
	to := copyOf(filled)
	ADDQ(count, filled)
	until("vector", at, stop, t.bytes, func() {
		postings, place := t.load(Mem{Base: data, Index: at, Scale: 1}), t.vec()
		t.and(rowBits, postings, place)
		t.or(first, place, place)
		t.move(place, queue(places, to, 0))
		VPSRLW(U8(1), postings, postings)
		t.and(impactBits, postings, postings)
		VPMULHW(weight, postings, postings)
		t.move(postings, queue(gains, to, 0))
		ADDQ(U8(t.bytes/2), to)
	})
	Label("next")
	ADDQ(U8(blockBytes), block)
	CMPQ(block, blocksEnd)
	JAE(LabelRef("empty"))
	CMPQ(filled, U32(queued))
	JB(LabelRef("block"))

	Label("empty")
	t.move(zero, queue(places, filled, 0))
	t.move(zero, queue(gains, filled, 0))
	done := GP64()
	XORL(done.As32(), done.As32())
	until("add", done, filled, 4, func() {
		for i := range 4 {
			place, gain := GP64(), GP32()
			MOVWLZX(queue(places, done, i), place.As32())
			MOVWLZX(queue(gains, done, i), gain)
			SUBW(gain.As16(), Mem{Base: sums, Index: place, Scale: 2})
		}
	})
	CMPQ(block, blocksEnd)
	JB(LabelRef("fill"))
	ret()
}

func addNibbles(t target) {
	const nibbleStep = 1<<22*32/(15*512) + 1
	t.kernel("AddNibbles", "func(sums *uint16, rest *uint16, data []byte, granules int, terms []uint64, items []uint32)",
		"adds each term's nibbles to the sums of each item, and takes its maximum from rest.")
	sums, rest, granules := integer("sums"), integer("rest"), integer("granules")
	terms, termsEnd := span("terms", 8)
	item, itemsEnd := span("items", 4)
	// Each nibble moves to bits 11 to 14 of its word.
	nibbleBits, raise := t.splat(0x7800*0x10001), t.vec()
	if t.wide() {
		const by11, by7 = 11 * 0x10001, 7 * 0x10001
		t.move(table(by11, by11, by11, by11, by11, by11, by11, by11, by7, by7, by7, by7, by7, by7, by7, by7), raise)
	}
	until("item", item, itemsEnd, 4, func() {
		maximum, nibbles, place := granuleOf(item), GP64(), GP64()
		IMUL3Q(U32(32), maximum, nibbles)
		ADDQ(granules, nibbles)
		data := base("data")
		ADDQ(data, maximum)
		ADDQ(data, nibbles)
		MOVBLZX(Mem{Base: item}, place.As32())
		SHLL(U8(7), place.As32())
		tally, term, taken := t.loadWords(Mem{Base: sums, Index: place, Scale: 1}), copyOf(terms), GP32()
		XORL(taken, taken)
		until("term", term, termsEnd, 8, func() {
			list, product := unpackTerm(term)
			words := t.vec()
			if t.wide() {
				VBROADCASTI64X4(Mem{Base: nibbles, Index: list, Scale: 1}, words)
			} else {
				t.move(Mem{Base: nibbles, Index: list, Scale: 1}, words)
			}
			MOVBLZX(Mem{Base: maximum, Index: list, Scale: 1}, list.As32())
			IMULL(list.As32(), product.As32())
			LEAL(Mem{Base: product, Disp: 511}, list.As32())
			SHRL(U8(9), list.As32())
			ADDL(list.As32(), taken)
			IMUL3Q(U32(nibbleStep), product, product)
			SHRQ(U8(22), product)
			NOTL(product.As32()) // one more, and negated
			step := t.splatWord(product)
			for i, sum := range tally {
				v := t.vec()
				switch {
				case t.wide():
					VPSRLW(U8(8*i), words, v)
					VPSLLVW(raise, v, v)
				case i < 3:
					VPSLLW(U8(11-4*i), words, v)
				default:
					VPSRLW(U8(1), words, v)
				}
				t.and(nibbleBits, v, v)
				VPMULHW(step, v, v)
				VPSUBW(v, sum, sum)
			}
		})
		MOVBLZX(Mem{Base: item}, place.As32())
		SUBW(taken.As16(), Mem{Base: rest, Index: place, Scale: 2})
		SHLL(U8(7), place.As32())
		t.storeWords(tally, Mem{Base: sums, Index: place, Scale: 1})
	})
	ret()
}
