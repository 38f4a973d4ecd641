package main

import . "github.com/winnow/winnow/gen/a64"

func init() {
	neonFamily("codes", func() {
		neonPriceSigns()
		for _, n := range neonTargets {
			neonPriceNibbles(n)
			neonDotsBytes(n)
		}
		neonPrefetch()
	})
}

// neonList is the state of a kernel over a list of rows, which it takes four at a time.
type neonList struct {
	records, stride, list, query, out, scratch R

	rows []R // each moves along its row
	sums []V
}

func newNeonList() *neonList {
	return &neonList{
		records: Base("records"), stride: Integer("stride"), list: Base("rows"), query: Reg(), out: Base("out"), scratch: Reg(),
		rows: []R{Reg(), Reg(), Reg(), Reg()}, sums: Vecs(4),
	}
}

// run is the whole kernel. step adds width bytes of each row to its sum; finish gets where the
// four codes end, and leaves their results in sums[0].
func (l *neonList) run(width int, step func(), finish func(rows []R)) {
	query, size, left, lastStart := Base("query"), Integer("size"), Reg(), Length("records")
	ahead, reach, fetched, count, ends := Integer("ahead"), Integer("reach"), Constant(0), Length("rows"), []R{Reg(), Reg(), Reg(), Reg()}
	Emit("SUBS %v, %v", l.stride, lastStart)
	Emit("BLT refuse")
	Emit("ADD $4, %v", ahead)
	overlappedBlocks(Length("rows"), func(at R) {
		goal := left
		Emit("ADD %v, %v, %v", at, ahead, goal)
		Emit("CMP %v, %v", count, goal)
		Emit("CSEL GT, %v, %v, %v", count, goal, goal)
		neonPrefetchRows(l.records, l.stride, reach, l.list, fetched, goal, l.rows[0], l.rows[1])

		Emit("ADD %v<<2, %v, %v", at, l.list, l.scratch)
		for i, row := range l.rows {
			Emit("MOVWU %d(%v), %v", 4*i, l.scratch, row)
			Emit("MUL %v, %v", l.stride, row)
			Emit("CMP %v, %v", lastStart, row)
			Emit("BHI refuse")
			Emit("ADD %v, %v", l.records, row)
			Emit("ADD %v, %v, %v", size, row, ends[i])
		}
		Clear(l.sums...)
		Emit("MOVD %v, %v", query, l.query)
		Emit("ADD $%d, %v, %v", width-1, size, left)
		While("step", left, width, step)
		finish(ends)
		storeBlock(l.sums[0], l.out, at, l.scratch)
	})
	Emit("MOVD $1, %v", l.scratch)
	Emit("MOVB %v, %s", l.scratch, Return(0))
	Emit("RET")
	Label("refuse")
	Emit("MOVB ZR, %s", Return(0))
	Emit("RET")
}

// neonPrefetchRows prefetches every line of the listed rows from place next up to goal.
func neonPrefetchRows(records, stride, reach, list, next, goal, line, last R) {
	Label("prefetchRow")
	Emit("CMP %v, %v", goal, next)
	Emit("BGE prefetched")
	Emit("MOVWU (%v)(%v<<2), %v", list, next, line)
	Emit("ADD $1, %v", next)
	Emit("MADD %v, %v, %v, %v", stride, records, line, line)
	Emit("ADD %v, %v, %v", reach, line, last)
	Emit("AND $%d, %v", -cacheLine, line)
	Label("prefetchLine")
	Emit("PRFM (%v), PLDL1KEEP", line)
	Emit("ADD $%d, %v", cacheLine, line)
	Emit("CMP %v, %v", last, line)
	Emit("BLS prefetchLine")
	Emit("B prefetchRow")
	Label("prefetched")
}

// pricer loads a price kernel's parameters, and returns its finish.
func (l *neonList) pricer() func(factors []R) {
	step, bias, lean, centres, mask := Broadcast("step"), Broadcast("bias"), Broadcast("lean"), Base("centres"), Reg()
	Emit("MOVWU %s, %v", Param("mask"), mask)
	factors, centre := Vecs(4), Vecs(2)
	return func(addresses []R) {
		for lane, from := range addresses {
			LoadLane(from, lane, factors)
			Emit("MOVWU %d(%v), %v", centreOffset, from, l.scratch)
			Emit("AND %v, %v", mask, l.scratch)
			Emit("ADD %v<<3, %v, %v", l.scratch, centres, l.scratch)
			LoadLane(l.scratch, lane, centre)
		}
		price, scale, offset, errors, base, reach := l.sums[0], factors[0], factors[1], factors[2], centre[0], centre[1]
		sumFour(l.sums, ADDP32)
		SCVTF(price, price)
		FMUL32(price, price, step)
		FADD32(price, price, bias)
		FMUL32(price, price, scale)
		FMUL32(offset, offset, lean)
		FADD32(price, price, offset)
		FMUL32(errors, errors, reach)
		FADD32(errors, errors, base)
		FADD32(price, price, errors)
	}
}

// neonPriceSigns counts the code's bits under each bit plane of the query. Weighted, the counts of
// a byte are within 120 of zero, and 128 steps of pairs of those fit 16 bits.
func neonPriceSigns() {
	neonBase.kernel("PriceSigns", priceSignature, "prices at least 4 records of 1-bit codes. query holds bit planes.")
	l := newNeonList()
	price, planes, code, sum, counts := l.pricer(), Vecs(5), Vec(), Vec(), Vecs(4)
	weights := []V{Splat(2 * oneInEveryByte), Splat(4 * oneInEveryByte), Splat(8 * oneInEveryByte), Splat((256 - 16) * oneInEveryByte)}
	l.run(16, func() {
		Load(l.query, planes...)
		for i, row := range l.rows {
			Load(row, code)
			for p, count := range append([]V{sum}, counts...) {
				AND(count, code, planes[p])
				CNT(count, count)
			}
			for p, count := range counts {
				MLA8(sum, count, weights[p])
			}
			SADALP8(l.sums[i], sum)
		}
	}, func(factors []R) {
		for _, sum := range l.sums {
			SADDLP16(sum, sum)
		}
		price(factors)
	})
}

func neonPriceNibbles(n neon) {
	n.kernel("PriceNibbles", priceSignature, "prices at least 4 records of 4-bit codes.")
	l := newNeonList()
	price, values, codes, narrow, nibbles := l.pricer(), Vecs(4), Vecs(4), Vec(), Splat(lowNibbles)
	l.run(32, func() {
		Load(l.query, values...)
		for i, row := range l.rows {
			Load(row, codes[:2]...)
			for j, low := range codes[:2] {
				Emit("VUSHR $4, %v.B16, %v.B16", low, codes[j+2])
				AND(low, low, nibbles)
			}
			for j, code := range codes {
				switch {
				case n.dot:
					SDOT(l.sums[i], code, values[j])
					continue
				case j == 0:
					SMULL8(narrow, code, values[j])
				default:
					SMLAL8(narrow, code, values[j])
				}
				SMLAL8High(narrow, code, values[j])
			}
			if !n.dot {
				SADALP16(l.sums[i], narrow) // eight products of at most 15*128
			}
		}
	}, price)
}

func neonDotsBytes(n neon) {
	n.kernel("DotsBytes", bytesSignature, "multiplies the first size bytes, a positive multiple of 32, of at least 4 rows.")
	l := newNeonList()
	values, bytes, narrow := Vecs(2), Vecs(2), Vecs(2)
	l.run(32, func() {
		Load(l.query, values...)
		for i, row := range l.rows {
			Load(row, bytes...)
			for j := range bytes {
				if n.dot {
					SDOT(l.sums[i], bytes[j], values[j])
					continue
				}
				SMULL8(narrow[0], bytes[j], values[j])
				SMULL8High(narrow[1], bytes[j], values[j])
				SADALP16(l.sums[i], narrow[0])
				SADALP16(l.sums[i], narrow[1])
			}
		}
	}, func([]R) { sumFour(l.sums, ADDP32) })
}

func neonPrefetch() {
	neonBase.kernel("Prefetch", prefetchSignature, "prefetches records.")
	reach := Integer("stride")
	Emit("SUB $1, %v", reach)
	neonPrefetchRows(Base("records"), Integer("stride"), reach, Base("rows"), Constant(0), Length("rows"), Reg(), Reg())
	Emit("RET")
}
