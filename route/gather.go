package route

import (
	"math"
	"math/bits"

	"github.com/winnow/winnow/internal/rows"
)

const (
	// batchRows is the most slots priced at once. It bounds memory and the time between looks at the deadline.
	batchRows = 4096
)

// crowd is lanes that take regions at the same pace.
type crowd struct {
	lanes []*lane
	next  int // the rank of the next span
	// rows and eligible count those in the spans taken so far.
	rows, eligible int
}

// share is the crowd's part of the vectors that it and other hold.
func (c *crowd) share(other *crowd) float64 {
	size := func(c *crowd) (n float64) {
		for _, l := range c.lanes {
			n += float64(l.field.Slots)
		}
		return n
	}
	return size(c) / (size(c) + size(other))
}

// advance gives the crowd its next span, and reports whether there was one.
func (t *traversal) advance(c *crowd) bool {
	s, ok := t.spanAt(c.next)
	if !ok {
		return false
	}
	if limit := t.query.MaxRegions; limit > 0 && c.next >= limit {
		t.meter.Cut = true
		return false
	}
	c.next++
	opened := false
	for _, l := range c.lanes {
		first, end := l.field.starts[s.lo], l.field.starts[s.hi]
		if first == end {
			continue
		}
		ceiling := t.denseHope
		if t.exact {
			ceiling = t.ballCeiling(l, s)
		}
		c.rows += int(end - first)
		found := t.gather(l, first, end, ceiling)
		c.eligible, opened = c.eligible+found, opened || found > 0
	}
	t.meter.Bytes += int64(8 * len(c.lanes))
	if opened && c.next > t.opened {
		t.opened = c.next
		t.meter.Regions += int(s.hi - s.lo)
	}
	return true
}

// ballCeiling bounds the dense keys of one part's rows in a span.
func (t *traversal) ballCeiling(l *lane, s span) float32 {
	t.meter.Summaries++
	if s.whole {
		return t.vector.BallCeiling(s.key, l.field.branchRadii[runOf(t.model.firsts, s.lo)])
	}
	return t.vector.BallCeiling(s.key, l.field.radii[s.lo])
}

// gather queues the eligible slots from first up to end, whose dense keys are at most ceiling,
// and returns how many there are.
func (t *traversal) gather(l *lane, first, end uint32, ceiling float32) (eligible int) {
	if ceiling < t.cut && !t.hybrid() {
		return 0
	}
	filtered := l.eligible != nil && !t.late
	for g, last := first/rows.Granule, (end-1)/rows.Granule; g <= last && !t.meter.Cut; {
		masks := t.masks[:min(int(last-g)+1, len(t.masks))]
		if filtered {
			l.fill(g, masks)
			if l.masks == nil {
				t.filled += len(masks)
			}
		}
		for _, mask := range masks {
			if !filtered {
				mask = math.MaxUint64
			}
			if mask != 0 {
				mask &= within(g, first, end)
				eligible += bits.OnesCount64(mask)
				t.take(l, g, mask, ceiling)
			}
			g++
		}
		if t.queued >= batchRows {
			t.price()
			t.meter.Spent()
		}
	}
	return eligible
}

// take queues a granule's eligible slots, less those that the plan has reason to pass over.
func (t *traversal) take(l *lane, g uint32, mask uint64, ceiling float32) {
	if l.walks {
		mask &^= l.seen[g]
		l.seen[g] |= mask
	}
	switch {
	case mask == 0:
		return
	case !t.hybrid():
		l.queue(g, mask)
	case ceiling+float32(l.bounds[g])*t.bonusUnit < t.cut:
		return
	default:
		l.touch(g)
		l.granules, l.wanted, l.ceilings = append(l.granules, g), append(l.wanted, mask), append(l.ceilings, ceiling)
	}
	t.queued += bits.OnesCount64(mask)
}

// pickByBonus turns a lane's queued granules into the slots whose sparse score leaves them a
// chance, and appends each one's sparse bound, as a key, to the batch.
func (t *traversal) pickByBonus(l *lane) {
	t.sums = resize(t.sums, len(l.granules)*rows.Granule)
	t.query.Sparse.RowBounds(int(l.part), l.granules, t.sums)
	for i, g := range l.granules {
		sums := t.sums[i*rows.Granule:][:rows.Granule]
		mask := l.wanted[i]
		if need := (t.cut - l.ceilings[i]) / t.bonusUnit; need >= 1 {
			mask &= atLeast(sums, uint16(min(need, math.MaxUint16)))
		}
		for ; mask != 0; mask &= mask - 1 {
			at := bits.TrailingZeros64(mask)
			l.slots, t.coarse.bonus = append(l.slots, g*rows.Granule+uint32(at)), append(t.coarse.bonus, float32(sums[at])*t.bonusUnit)
		}
	}
	l.granules, l.wanted, l.ceilings = l.granules[:0], l.wanted[:0], l.ceilings[:0]
}

// atLeast returns the mask of the sums that reach need.
func atLeast(sums []uint16, need uint16) (mask uint64) {
	for _, sum := range sums {
		mask = mask>>1 | (uint64(need)-1-uint64(sum))&(1<<63)
	}
	return mask
}
