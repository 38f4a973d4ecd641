package route

import (
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/kernels"
)

// fenceReach is how many regions a restricted walk may enter for each one that is read.
const fenceReach = 16

// beam is the refined rows of the parts being walked: the nodes that may be expanded.
type beam struct {
	keys  []float32 // lowest once expanded
	slots []uint32
	lanes []*lane
	// window is how far below the best key a step reaches. It adapts so that steps keep their size,
	// which is all the order that a walk needs, and costs one vector pass a step.
	window float32
}

func (b *beam) reset() { b.keys, b.slots, b.lanes, b.window = b.keys[:0], b.slots[:0], b.lanes[:0], 0 }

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
	for float64(t.expanded) < goal*walkRate {
		places := t.bestNodes(min(max(stepNodes, t.expanded/4), 64))
		if len(places) == 0 {
			return
		}
		for _, place := range places {
			l := t.beam.lanes[place]
			l.nodes, t.beam.keys[place] = append(l.nodes, t.beam.slots[place]), lowest
		}
		t.expanded += len(places)
		for _, l := range t.pacing.lanes {
			l.slots, l.nodes = l.walk.Expand(l.nodes, l.slots), l.nodes[:0]
			l.walked = append(l.walked, l.slots...)
		}
		t.price()
	}
}

// bestNodes returns the places in the beam of about its n best nodes.
func (t *traversal) bestNodes(n int) []uint32 {
	b := &t.beam
	if len(b.keys) == 0 {
		return nil
	}
	best := b.keys[kernels.ArgMax(b.keys)]
	if b.window == 0 {
		b.window = max(best-t.cut, 1e-6)
	}
	const tries = 6
	places := t.reaching(b.keys, best-b.window)
	for try := 0; try < tries && len(places) > 0 && (len(places) > n+n/2 || len(places) < n-n/3); try++ {
		b.window = min(b.window, 1e30) * min(max(root(float32(n)/float32(len(places))), 0.5), 2)
		places = t.reaching(b.keys, best-b.window)
	}
	return places[:min(len(places), 2*n)]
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
