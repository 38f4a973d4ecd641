package filter

import (
	"math"
	"math/bits"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/work"
)

// Evaluator is the rows of one part that are live and pass a filter. It implements rows.Eligible.
// The zero value is ready to Bind, and reusing one reuses its memory and nothing else.
//
// A long evaluation obeys the meter's limits. If they stop it, the meter says so, and the rows
// admitted are a subset of the eligible ones.
type Evaluator struct {
	part  *Part
	live  *rows.Mask
	meter *work.Meter
	root  *node

	all      rows.Mask // the answer, once done
	done     bool
	allCost  int64
	fillCost int64 // spent so far on single granules

	unchecked int64
	stopped   bool

	nodes     []*node
	nodesUsed int
	buffer    []uint64
	scratch   [][]uint64 // one mask for each level of nesting
}

// Bind starts a query for the rows that pass every filter. A nil live stands for every row.
// An attribute that the part lacks is missing from every row; Schema.Resolve tells that from a mistake.
func (e *Evaluator) Bind(part *Part, live *rows.Mask, meter *work.Meter, filters ...*Expr) {
	e.part, e.live, e.meter = part, live, meter
	e.done, e.fillCost, e.unchecked, e.stopped, e.nodesUsed = false, 0, 0, false, 0
	root := e.newNode(formAnd)
	for _, x := range filters {
		if x != nil {
			e.attach(root, e.bind(x, false))
		}
	}
	root = e.finish(root)
	e.root, e.allCost = root, root.paintCost
	switch {
	case live != nil && root.exact && root.count == part.Rows:
		e.all, e.done = *live, true
	case live == nil && root.form == formMasks && !root.negated:
		e.all, e.done = rows.Mask{Words: root.masks, Count: root.count}, true
	case live != nil:
		e.allCost += 2 * e.passCost()
	case !root.exact:
		e.allCost += e.passCost()
	}
}

// AtMost implements rows.Eligible. It is exact for one predicate or range on a part with no deletes.
func (e *Evaluator) AtMost() int {
	switch {
	case e.done:
		return e.all.Count
	case e.live != nil:
		return min(e.root.count, e.live.Count)
	}
	return e.root.count
}

// AllCost implements rows.Eligible.
func (e *Evaluator) AllCost() int {
	if e.done {
		return 0
	}
	return int(min(e.allCost, math.MaxInt32))
}

// All implements rows.Eligible.
func (e *Evaluator) All() (masks []uint64, count int) {
	if !e.done {
		e.paint(e.root, e.spareMasks(), 0)
		if e.live != nil {
			intersect(e.buffer, e.live.Words)
		}
		e.all, e.done = rows.Mask{Words: e.buffer, Count: e.root.count}, true
		if e.live != nil || !e.root.exact || e.stopped {
			e.all.Count = countBits(e.buffer)
		}
	}
	return e.all.Words, e.all.Count
}

// settled reports whether the masks are at hand. Once single granules have cost as much as all of
// them would, it gets them all, so that no caller pays much over twice the better choice.
func (e *Evaluator) settled(cost int64) bool {
	if !e.done {
		if e.fillCost += visitCost + cost; e.fillCost > e.allCost {
			e.All()
		}
	}
	return e.done
}

// Fill implements rows.Eligible.
func (e *Evaluator) Fill(first int, out []uint64) {
	if e.settled(int64(len(out)) * e.root.granuleCost) {
		e.all.Fill(first, out)
		return
	}
	if e.live != nil {
		e.live.Fill(first, out)
	} else {
		e.fillOnes(first, out)
	}
	e.narrow(e.root, first, out)
}

// Has implements rows.Eligible.
func (e *Evaluator) Has(row uint32) bool {
	if e.settled(int64(e.nodesUsed) * rowCost) {
		return e.all.Has(row)
	}
	e.meter.Predicates++
	return (e.live == nil || e.live.Has(row)) && e.admits(e.root, row)
}

// fillOnes sets the bit of every row that there is.
func (e *Evaluator) fillOnes(first int, out []uint64) {
	for i := range out {
		out[i] = math.MaxUint64
	}
	e.trim(first, out)
}

// trim clears the bits past the part's last row.
func (e *Evaluator) trim(first int, out []uint64) {
	if extra := (first+len(out))*rows.Granule - e.part.Rows; extra > 0 && len(out) > 0 {
		out[len(out)-1] &= math.MaxUint64 >> extra
	}
}

// intersect takes eight words a step, which saves a third of the time.
func intersect(out, other []uint64) {
	i := 0
	for other = other[:len(out)]; i+8 <= len(out); i += 8 {
		a, b := (*[8]uint64)(out[i:i+8]), (*[8]uint64)(other[i:i+8])
		a[0] &= b[0]
		a[1] &= b[1]
		a[2] &= b[2]
		a[3] &= b[3]
		a[4] &= b[4]
		a[5] &= b[5]
		a[6] &= b[6]
		a[7] &= b[7]
	}
	for ; i < len(out); i++ {
		out[i] &= other[i]
	}
}

func countBits(masks []uint64) (count int) {
	for ; len(masks) >= 8; masks = masks[8:] {
		count += bits.OnesCount64(masks[0]) + bits.OnesCount64(masks[1]) + bits.OnesCount64(masks[2]) + bits.OnesCount64(masks[3]) +
			bits.OnesCount64(masks[4]) + bits.OnesCount64(masks[5]) + bits.OnesCount64(masks[6]) + bits.OnesCount64(masks[7])
	}
	for _, mask := range masks {
		count += bits.OnesCount64(mask)
	}
	return count
}
