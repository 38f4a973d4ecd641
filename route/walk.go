package route

import (
	"github.com/winnow/winnow/internal/rows"
)

// fenceReach is how many regions a restricted walk may enter for each one that is read.
const fenceReach = 16

// beam is the refined rows of the parts being walked: the nodes that may be expanded.
type beam struct {
	queue
	slots []uint32
	lanes []*lane
}

func (b *beam) reset() {
	b.queue.reset()
	b.slots, b.lanes = b.slots[:0], b.lanes[:0]
}

func (b *beam) add(from *batch) {
	start := 0
	for _, s := range from.stretches {
		if s.lane.walks {
			b.keys, b.slots = append(b.keys, from.keys[start:s.end]...), append(b.slots, from.slots[start:s.end]...)
			for range s.end - start {
				b.lanes = append(b.lanes, s.lane)
			}
		}
		start = s.end
	}
}

// walkUntil expands the best nodes found so far, in any part, a step at a time.
func (t *traversal) walkUntil(goal float64) {
	if t.report.Plan == RegionGraph {
		t.widenFence()
	}
	// The neighbours of a step's nodes wait for memory together. A small table needs few nodes in all.
	least := min(max(int(t.model.regionRows()/10), 4), 12)
	for float64(t.expanded) < goal*walkRate {
		places := t.beam.take(min(max(least, t.expanded/4), 64))
		if len(places) == 0 {
			return
		}
		for _, place := range places {
			l := t.beam.lanes[place]
			l.nodes = append(l.nodes, t.beam.slots[place])
		}
		t.expanded += len(places)
		for _, l := range t.pacing.lanes {
			l.slots, l.nodes = l.walk.Expand(l.nodes, l.slots), l.nodes[:0]
			l.walked = append(l.walked, l.slots...)
		}
		t.price()
	}
}

// widenFence lets a restricted walk into the next best regions.
func (t *traversal) widenFence() {
	for ; t.fenced < fenceReach*t.pacing.next; t.fenced++ {
		s, ok := t.spanAt(t.fenced)
		if !ok {
			break
		}
		for _, l := range t.pacing.lanes {
			first, end := l.field.starts[s.lo], l.field.starts[s.hi]
			for g := first / rows.Granule; g*rows.Granule < end; g++ {
				l.inside[g] |= within(g, first, end)
			}
		}
	}
	for _, l := range t.pacing.lanes {
		l.slots = l.walk.Resume(l.slots)
		l.walked = append(l.walked, l.slots...)
	}
	t.price()
}
