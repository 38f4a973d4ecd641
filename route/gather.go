package route

import (
	"math"
	"math/bits"

	"github.com/winnow/winnow/internal/rows"
)

// batchRows is about the most slots priced at once. It bounds memory and the time between looks at the deadline.
const batchRows = 4096

// crowdedRegion is the most regions' worth of rows that one region adds to the clock. A larger
// one is mostly copies, and reading those says nothing about what is left.
const crowdedRegion = 4

// crowd is lanes that take regions at the same pace.
type crowd struct {
	lanes []*lane
	next  int     // the rank of the next span
	lead  float64 // regions taken for each of the pacing crowd's
	// rows and eligible count those in the spans taken so far. squares sums each span's eligible rows, squared, over its rows.
	rows, eligible int
	squares        float64
}

// share is the crowd's part of the vectors that it and other hold.
func (c *crowd) share(other *crowd) float64 { return c.size() / (c.size() + other.size()) }

func (c *crowd) size() (vectors float64) {
	for _, l := range c.lanes {
		vectors += float64(l.field.Slots)
	}
	return vectors
}

// scattered reports whether the eligible rows have varied from span to span about as little as chance would have them.
func (c *crowd) scattered() bool {
	const dispersion = 2 // chi-squared for each span, which chance puts at 1
	eligible := float64(c.eligible)
	return c.squares*float64(c.rows) < eligible*(eligible+dispersion*float64(c.next))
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
	eligible, before := 0, c.rows
	for _, l := range c.lanes {
		first, end := l.field.starts[s.lo], l.field.starts[s.hi]
		if first == end {
			continue
		}
		ceiling := t.regionHope(s)
		if t.exact {
			ceiling = t.ballCeiling(l, s)
		}
		c.rows += int(end - first)
		eligible += t.gather(l, first, end, ceiling)
	}
	opened := eligible > 0
	c.eligible += min(eligible, int(crowdedRegion*t.model.regionRows())*int(s.hi-s.lo))
	c.squares += float64(eligible) * float64(eligible) / float64(max(c.rows-before, 1))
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
		return t.vector.BallCeiling(s.key, l.field.branchRadii[t.model.branchOf[s.lo]])
	}
	return t.vector.BallCeiling(s.key, l.field.radii[s.lo])
}

// gather queues the eligible slots from first up to end, whose dense keys are at most ceiling,
// and returns how many there are.
func (t *traversal) gather(l *lane, first, end uint32, ceiling float32) (eligible int) {
	if t.exact && ceiling < t.cut && !t.hybrid() {
		return 0
	}
	filtered := l.eligible != nil && !l.late
	for g, last := first/rows.Granule, (end-1)/rows.Granule; g <= last && !t.meter.Cut; {
		masks := t.masks[:min(int(last-g)+1, len(t.masks))]
		if filtered {
			l.fill(g, masks)
			if l.masks == nil {
				t.filled += len(masks)
			}
		} else {
			for i := range masks {
				masks[i] = math.MaxUint64
			}
		}
		masks[0] &= within(g, first, end)
		masks[len(masks)-1] &= within(g+uint32(len(masks))-1, first, end)
		eligible += t.take(l, g, masks, ceiling)
		g += uint32(len(masks))
		if t.queued >= batchRows {
			t.price()
			t.meter.Spent()
		}
	}
	return eligible
}

// take queues the slots in the masks of granules from first on, less those that the plan has
// reason to pass over, and returns how many the masks held.
func (t *traversal) take(l *lane, first uint32, masks []uint64, ceiling float32) (count int) {
	if t.hybrid() && (!l.walks || !t.walking) {
		return t.want(l, first, masks, ceiling)
	}
	if !l.walks {
		count = l.queue(first, masks)
		t.queued += count
		return count
	}
	for i, mask := range masks {
		g := first + uint32(i)
		count += bits.OnesCount64(mask)
		masks[i] &^= l.seen[g]
		l.seen[g], l.walked = l.seen[g]|mask, append(l.walked, g*rows.Granule)
	}
	t.queued += l.queue(first, masks)
	return count
}
