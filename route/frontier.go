package route

import (
	"math"
	"math/bits"
	"slices"

	"github.com/winnow/winnow/internal/rows"
)

const (
	// lookahead is how many regions are ranked for each one taken, beyond a first number that is
	// the count of regions to the power rankedPower.
	// More find the good regions of middling branches, at one code each.
	lookahead, rankedPower = 8, 0.78
	// thinRows is the mean of eligible rows a region below which ranking a branch's regions costs
	// more than reading them all.
	thinRows = 4
	// The best of a region's rows, or of a branch's, lies about this many standard deviations above their mean.
	regionSigmas, branchSigmas = 2.2, 3.3
	// ceilingSigmas is how far above it a hybrid search allows a region's rows to lie.
	ceilingSigmas = 4
	// siftSpread is how many times its widest region a branch may spread and still be ranked by one-bit codes.
	siftSpread = 1.5
	// A handful is one in handfulShare of the regions taken so far, once that makes minHandful.
	handfulShare, minHandful = 6, 5
)

// span is a run of regions taken together: one, or all those of a thin branch.
type span struct {
	lo, hi uint32
	// key is the centre's ceiling in an exact search, and what its rows may reach in a hybrid one.
	key   float32
	whole bool // a branch
}

const wholeBranch = 1 << 31

// frontier gives a model's regions best first. It ranks a branch's regions only when the search
// is about to need them, so its work follows the regions taken and not the size of the table.
type frontier struct {
	branches          queue
	priorities, lifts []float32 // of the branches
	queue             queue
	// Beside queue.keys: each entry's region, or wholeBranch plus its branch, and its centre's key.
	regions   []uint32
	centres   []float32
	prospects []float32 // in a hybrid query, the likely key of its best row, with the best sparse bound
	taken     []span
	ranked    int // regions, less the first number
}

func (t *traversal) startFrontier() {
	f := &t.frontier
	f.branches.reset()
	f.queue.reset()
	f.regions, f.centres, f.taken, f.ranked = f.regions[:0], f.centres[:0], f.taken[:0], -int(math.Pow(float64(t.model.Regions()), rankedPower))
	f.prospects, f.lifts = f.prospects[:0], f.lifts[:0]
	f.priorities = append(f.priorities[:0], t.vector.AnchorKeys...)
	for b := range f.priorities {
		t.vector.Gain(b, branchSigmas).Widen(f.priorities[b:b+1], t.model.branchSpreads[b:])
		f.lifts = append(f.lifts, t.branchLift(b))
		f.priorities[b] += f.lifts[b]
	}
	f.branches.keys = append(f.branches.keys, f.priorities...)
}

// spanAt returns the span of the given rank, or false if there are no more.
func (t *traversal) spanAt(rank int) (span, bool) {
	f := &t.frontier
	for rank >= len(f.taken) {
		for more := true; more && f.ranked < lookahead*len(f.taken); {
			more = t.openBranch()
		}
		// Later regions come in handfuls, whose order hardly matters and whose neighbours stay together.
		n := len(f.taken) / handfulShare
		if n < minHandful {
			n = 1
		}
		places := f.queue.take(n)
		if len(places) == 0 && !t.openBranch() {
			return span{}, false
		}
		for _, place := range places {
			t.takeSpan(place)
		}
	}
	return f.taken[rank], true
}

// takeSpan puts an entry that has left the queue next in line.
func (t *traversal) takeSpan(place uint32) {
	f := &t.frontier
	s := span{lo: f.regions[place], hi: f.regions[place] + 1, key: f.centres[place]}
	if b := s.lo - wholeBranch; s.lo >= wholeBranch {
		s.lo, s.hi, s.whole = t.model.firsts[b], t.model.firsts[b+1], true
	}
	f.taken = append(f.taken, s)
}

// openBranch queues the next branch's regions, and reports whether there was one.
func (t *traversal) openBranch() bool {
	next := t.frontier.branches.take(1)
	for _, b := range next {
		t.queueBranch(int(b))
	}
	return len(next) > 0
}

func (t *traversal) queueBranch(b int) {
	f, m := &t.frontier, t.model
	lo, hi := m.firsts[b], m.firsts[b+1]
	if t.exact && t.branchCeiling(b)+f.lifts[b] < t.cut {
		return
	}
	if t.sparsely {
		switch count := t.eligibleIn(lo, hi, thinRows*int(hi-lo)); {
		case count == 0:
			return
		case count <= thinRows*int(hi-lo):
			f.queue.keys = append(f.queue.keys, f.priorities[b])
			f.regions, f.centres = append(f.regions, wholeBranch+uint32(b)), append(f.centres, t.vector.AnchorCeiling(b))
			f.prospects = append(f.prospects, t.branchProspect(b))
			f.ranked += lookahead
			return
		}
	}
	t.ids = appendRun(t.ids[:0], lo, int(hi-lo))
	var keys []float32
	f.queue.keys, keys = extend(f.queue.keys, len(t.ids))
	// A one-bit code errs by a share of the centre's distance from its branch. That must be small
	// beside the spread of the region's own rows, or it would scramble the order.
	if t.exact || m.branchSpreads[b] > siftSpread*slices.Max(m.spreads[lo:hi]) {
		t.vector.Refine(m.nibbles, t.ids, keys)
		t.meter.Bytes += int64(len(t.ids) * m.space.NibbleBytes())
	} else {
		t.vector.Sift(m.signs, t.ids, keys)
		t.meter.Bytes += int64(len(t.ids) * m.space.SignBytes())
	}
	f.regions, f.centres = append(f.regions, t.ids...), append(f.centres, keys...)
	if t.hybrid() && !t.exact {
		t.vector.Gain(b, ceilingSigmas).Widen(f.centres[len(f.centres)-len(keys):], m.spreads[lo:hi])
	}
	gain := t.vector.Gain(b, regionSigmas)
	if t.hybrid() {
		t.liftRegions(lo, keys)
		for i, key := range keys {
			f.prospects = append(f.prospects, key+gain.Of(m.spreads[lo:hi][i]))
		}
	}
	for i, hope := range m.hopes[lo:hi] {
		keys[i] += hope
	}
	gain.Widen(keys, m.spreads[lo:hi])
	f.ranked += len(t.ids)
	t.meter.Summaries += len(t.ids)
}

// branchCeiling bounds the dense keys of a branch's rows in every part.
func (t *traversal) branchCeiling(b int) float32 {
	var radius float32
	for _, l := range t.routed {
		radius = max(radius, l.field.branchRadii[b])
	}
	t.meter.Bytes += int64(4 * len(t.routed))
	return t.vector.BallCeiling(t.vector.AnchorCeiling(b), radius)
}

// eligibleIn counts the eligible rows of a run of regions, and stops soon after passing limit.
func (t *traversal) eligibleIn(lo, hi uint32, limit int) (count int) {
	for _, l := range t.routed {
		first, end := l.field.starts[lo], l.field.starts[hi]
		if l.masks == nil || l.late {
			count += int(end - first)
			continue
		}
		for g := first / rows.Granule; g*rows.Granule < end && count <= limit; g++ {
			if mask := l.masks[g]; mask != 0 {
				count += bits.OnesCount64(mask & within(g, first, end))
			}
		}
	}
	return count
}

// within is the mask of granule g's slots that lie from first up to end.
func within(g, first, end uint32) uint64 {
	mask, base := ^uint64(0), g*rows.Granule
	if first > base {
		mask <<= first - base
	}
	if end < base+rows.Granule {
		mask &= 1<<(end-base) - 1
	}
	return mask
}
