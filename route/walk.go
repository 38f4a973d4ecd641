package route

import (
	"math"

	"github.com/winnow/winnow/hnsw"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/kernels"
)

// fenceReach is how many regions a restricted walk may enter for each one that is read.
const fenceReach = 16

// maxStep is the most nodes expanded at once. It bounds the time between looks at the deadline.
const maxStep = 128

// barrenShare is the share of its rows after which a walk that still has too few hits gives way to reading regions.
const barrenShare = 1.0 / 16

// chooseNodes takes the best nodes found so far, in any part, for the next step towards goal, and starts loading their edges.
func (t *traversal) chooseNodes(goal float64) {
	t.step = t.ladder.take(min(t.nodesOwed(goal), maxStep), func(node *entry) {
		l := t.lanes[node.lane]
		l.nodes = append(l.nodes, node.slot)
	})
	t.expanded += t.step
	for _, l := range t.pacing.lanes {
		l.walk.Prefetch(l.nodes)
	}
}

func (t *traversal) nodesOwed(goal float64) int { return int(math.Ceil(goal*walkRate)) - t.expanded }

// walkUntil expands the chosen nodes, and more if goal is still far. The neighbours of all a
// step's nodes wait for memory together, and those of the last step are left queued.
func (t *traversal) walkUntil(goal float64) {
	if t.report.Plan == RegionGraph {
		t.widenFence()
	}
	for {
		for _, l := range t.pacing.lanes {
			t.expand(l)
		}
		if t.step == 0 || t.nodesOwed(goal) < maxStep/2 || t.meter.Spent() {
			return
		}
		t.price()
		t.chooseNodes(goal)
	}
}

// expand queues the unseen neighbours of a lane's chosen nodes. Memory would sit idle meanwhile,
// so each node starts loading about as many codes as arrive during the next.
func (t *traversal) expand(l *lane) {
	const earlyLines = 14
	codes, size := l.codes(t.fineFirst)
	early, from := max(earlyLines*view.CacheLine/size, 1), len(l.slots)
	for i := range l.nodes {
		at := len(l.slots)
		l.slots = l.walk.Expand(l.nodes[i:i+1], l.slots)
		kernels.Prefetch(codes, size, l.slots[at:min(len(l.slots), at+early)])
	}
	l.nodes, l.walked = l.nodes[:0], append(l.walked, l.slots[from:]...)
}

// barren reports whether a walk has gone far without finding k hits, as when there are not k groups.
func (t *traversal) barren() bool {
	return t.short() && t.expanded > maxStep && float64(t.expanded*hnsw.Degree) > barrenShare*t.pacing.size()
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
		from := len(l.slots)
		l.slots = l.walk.Resume(l.slots)
		l.walked = append(l.walked, l.slots[from:]...)
	}
}
