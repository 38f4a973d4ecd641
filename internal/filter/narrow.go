package filter

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/winnow/winnow/internal/rows"
)

// method is how a granule's codes are tested against runs.
type method uint8

const (
	undecided method = iota
	byLanes
	byTable
	byRow
)

// tableCodes is the largest dictionary for which a set of codes becomes a table, which each
// query must clear, in place of a search of its runs.
const tableCodes = 1 << 14

// tester is what a formCodes node prepares when it first tests a granule.
type tester struct {
	method method
	lanes  []lanes
	table  []byte // empty, or a 1 for each code in the runs
}

func bestMethod(c *Column, runs int) (best method, granuleCost int64) {
	if c.width == 0 {
		return byRow, rowCost + raggedCost*int64(len(c.codes)/max(len(c.present), 1))
	}
	best, granuleCost = byRow, rowCost*rows.Granule
	if c.width == 8 {
		best, granuleCost = byTable, tableCost
	}
	if cost := rowCost + int64(runs)*int64(c.width)*wordCost; cost < granuleCost {
		return byLanes, cost
	}
	return best, granuleCost
}

func (n *node) prepare() {
	c := n.column
	n.method, _ = bestMethod(c, len(n.runs))
	n.lanes, n.table = n.lanes[:0], n.table[:0]
	if n.method == byLanes {
		for _, r := range n.runs {
			n.lanes = append(n.lanes, c.lanes(r))
		}
	}
	if len(n.runs) > 1 && len(c.heads) <= tableCodes {
		n.table = append(n.table, make([]byte, max(len(c.heads), 256))...)
		for _, r := range n.runs {
			for code := r.from; code < r.to; code++ {
				n.table[code] = 1
			}
		}
	}
}

// holds returns 1 if code is in the runs, else 0.
func (n *node) holds(code uint32) uint64 {
	if len(n.table) > 0 {
		return uint64(n.table[code])
	}
	i := 0
	if len(n.runs) > 1 {
		i = sort.Search(len(n.runs)-1, func(i int) bool { return code < n.runs[i].to })
	}
	if i < len(n.runs) && code-n.runs[i].from < n.runs[i].to-n.runs[i].from {
		return 1
	}
	return 0
}

// narrow clears, in the masks of the granules from first on, the rows that n does not admit.
func (e *Evaluator) narrow(n *node, first int, masks []uint64) {
	var invert uint64
	if n.negated {
		invert = ^invert
	}
	switch n.form {
	case formAnd:
		for _, operand := range n.operands {
			e.narrow(operand, first, masks)
		}
	case formOr:
		e.narrowOr(n, first, masks)
	case formCodes:
		e.narrowCodes(n, first, masks, invert)
	case formMasks:
		for i, mask := range n.masks[first:][:len(masks)] {
			masks[i] &= mask ^ invert
		}
		e.meter.Bytes += int64(len(masks)) * wordBytes
	case formRows:
		next, _ := slices.BinarySearch(n.rows, uint32(first*rows.Granule))
		for i := range masks {
			var mask uint64
			for ; next < len(n.rows) && int(n.rows[next]/rows.Granule) == first+i; next++ {
				mask |= 1 << (n.rows[next] % rows.Granule)
			}
			masks[i] &= mask ^ invert
		}
	}
}

// narrowOr tests each operand only on the rows that no earlier one admitted.
func (e *Evaluator) narrowOr(n *node, first int, masks []uint64) {
	const block = 8
	for start := 0; start < len(masks); start += block {
		if e.spend(block * n.granuleCost) {
			clear(masks[start:])
			return
		}
		var pending, passed [block]uint64
		size := copy(pending[:], masks[start:])
		for _, operand := range n.operands {
			if pending == [block]uint64{} {
				break
			}
			passed = pending
			e.narrow(operand, first+start, passed[:size])
			for i := range pending {
				pending[i] &^= passed[i]
			}
		}
		for i, mask := range pending[:size] {
			masks[start+i] &^= mask
		}
	}
}

func (e *Evaluator) narrowCodes(n *node, first int, masks []uint64, invert uint64) {
	if n.method == undecided {
		n.prepare()
	}
	c := n.column
	gaps := int(c.Present) < e.part.Rows
	var tested, bytes int
	for i, want := range masks {
		if want == 0 {
			continue
		}
		granule := first + i
		if gaps {
			want &= c.present[granule]
		}
		var match uint64
		count := bits.OnesCount64(want)
		// A loop over rows ends in a mispredicted branch, so it pays only for very few.
		switch {
		case n.method == byRow || int64(count)*3*rowCost <= n.granuleCost:
			for rest := want; rest != 0; rest &= rest - 1 {
				bit := uint32(bits.TrailingZeros64(rest)) % rows.Granule
				match |= n.matchRow(uint32(granule)*rows.Granule+bit) << bit
			}
			bytes += count * wordBytes
		case n.method == byTable:
			match = c.among(granule, (*[256]byte)(n.table))
			bytes += int(c.width) * wordBytes
		default:
			for j := range n.lanes {
				match |= c.within(granule, &n.lanes[j])
			}
			bytes += int(c.width) * wordBytes
		}
		masks[i], tested = want&(match^invert), tested+count
	}
	e.meter.Predicates += tested
	e.meter.Bytes += int64(bytes)
}

// matchRow returns 1 if a row that has the attribute has a code in the runs, else 0.
func (n *node) matchRow(row uint32) (match uint64) {
	c := n.column
	if c.width != 0 {
		return n.holds(c.code(row))
	}
	for _, code := range c.codesOf(row) {
		match |= n.holds(code)
	}
	return match
}

// admits is narrow for one row.
func (e *Evaluator) admits(n *node, row uint32) bool {
	switch n.form {
	case formCodes:
		if n.method == undecided {
			n.prepare()
		}
		e.meter.Bytes += wordBytes
		c := n.column
		return (int(c.Present) == e.part.Rows || hasBit(c.present, row)) && (n.matchRow(row) != 0) != n.negated
	case formMasks:
		return hasBit(n.masks, row) != n.negated
	case formRows:
		_, found := slices.BinarySearch(n.rows, row)
		return found != n.negated
	}
	deciding := n.form == formOr
	for _, operand := range n.operands {
		if e.admits(operand, row) == deciding {
			return deciding
		}
	}
	return !deciding
}
