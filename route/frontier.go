package route

import (
	"math"
	"math/bits"

	"github.com/winnow/winnow/internal/rows"
	"github.com/viterin/vek/vek32"
)

const (
	// lookahead is how many regions are ranked for each one taken, beyond a first number that is
	// the count of regions to the power rankedPower.
	// More find the good regions of middling branches, at one code each.
	lookahead, rankedPower = 12, 0.74
	// outsideRanks times that first number more are ranked for a query outside the data, where a
	// branch of several clusters hides the near one behind its centre.
	outsideRanks = 3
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
	handfulShare, minHandful = 3, 5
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
	regions []uint32
	centres []float32
	opening []uint32 // the branches being ranked
	taken   []span
	ranked  int  // regions, less the first number
	skipped int  // regions with no eligible row
	outside bool // the query lies far from all the rows
}

func (t *traversal) startFrontier() {
	f := &t.frontier
	first := int(math.Pow(float64(t.model.Regions()), rankedPower))
	f.branches.reset()
	f.queue.reset()
	f.regions, f.centres, f.taken, f.ranked, f.skipped = f.regions[:0], f.centres[:0], f.taken[:0], -first, 0
	f.lifts = resize(f.lifts, len(t.vector.AnchorKeys))
	f.priorities = append(f.priorities[:0], t.vector.AnchorKeys...)
	t.vector.WidenAnchors(f.priorities, t.model.branchSpreads, branchSigmas)
	if clear(f.lifts); t.hybrid() {
		t.liftBranches()
	}
	f.branches.keys = append(f.branches.keys, f.priorities...)
	if f.outside = !t.exact && t.liesOutside(); f.outside {
		f.ranked -= outsideRanks * first
	}
}

// spanAt returns the span of the given rank, or false if there are no more.
func (t *traversal) spanAt(rank int) (span, bool) {
	f := &t.frontier
	for rank >= len(f.taken) {
		for more := true; more && f.ranked < lookahead*len(f.taken); {
			more = t.openBranches(lookahead*len(f.taken) - f.ranked)
		}
		// Later regions come in handfuls, whose order hardly matters and whose neighbours stay together.
		n := len(f.taken) / handfulShare
		if n < minHandful {
			n = 1
		}
		places := f.queue.take(n)
		if len(places) == 0 && !t.openBranches(1) {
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
	} else if t.hybrid() && !t.exact {
		s.key += max(t.regionGain(s.lo, ceilingSigmas), 0)
		t.nearest = max(t.nearest, s.key)
	}
	f.taken = append(f.taken, s)
}

// regionGain is what a region's spread adds to its centre's key, for a row that lies sigmas towards the query.
func (t *traversal) regionGain(region uint32, sigmas float32) float32 {
	return t.vector.Gain(int(t.model.branchOf[region]), sigmas).Of(t.model.spreads[region])
}

// openBranches queues the next branches, enough to hold so many regions, and reports whether there were any.
func (t *traversal) openBranches(regions int) bool {
	t.picks = t.picks[:0]
	for regions > 0 {
		next := t.frontier.branches.take(1)
		if len(next) == 0 {
			break
		}
		for _, b := range next {
			t.picks, regions = append(t.picks, b), regions-int(t.model.firsts[b+1]-t.model.firsts[b])
		}
	}
	t.queueBranches(t.picks)
	return len(t.picks) > 0
}

// queueBranches ranks the regions of some branches, all in one pass.
func (t *traversal) queueBranches(branches []uint32) {
	f, m := &t.frontier, t.model
	f.opening = f.opening[:0]
	fine := t.fineFirst
	for _, b := range branches {
		if t.worthRanking(int(b)) {
			f.opening, fine = append(f.opening, b), fine || m.shapes[b].scattered
		}
	}
	at := len(f.regions)
	for _, b := range f.opening {
		f.regions = appendRun(f.regions, m.firsts[b], int(m.firsts[b+1]-m.firsts[b]))
	}
	var keys []float32
	regions := f.regions[at:]
	if f.queue.keys, keys = extend(f.queue.keys, len(regions)); fine {
		t.vector.Refine(m.nibbles, regions, keys)
		t.meter.Bytes += int64(len(regions) * m.space.NibbleBytes())
	} else {
		t.vector.Sift(m.signs, regions, keys)
		t.meter.Bytes += int64(len(regions) * m.space.SignBytes())
	}
	f.centres = append(f.centres, keys...)
	for _, b := range f.opening {
		end := at + int(m.firsts[b+1]-m.firsts[b])
		t.prioritise(int(b), f.queue.keys[at:end])
		at = end
	}
	f.ranked += len(regions)
	t.meter.Summaries += len(regions)
}

// worthRanking reports whether a branch's regions are to be ranked. It queues a thin branch whole instead.
func (t *traversal) worthRanking(b int) bool {
	f := &t.frontier
	lo, hi := t.model.firsts[b], t.model.firsts[b+1]
	if lo == hi || t.exact && t.branchCeiling(b)+f.lifts[b] < t.cut {
		return false
	}
	if !t.sparsely {
		return true
	}
	thin := thinRows * int(hi-lo)
	count := t.eligibleIn(lo, hi)
	if count == 0 {
		f.skipped += int(hi - lo)
	}
	if count > 0 && count <= thin {
		f.queue.keys = append(f.queue.keys, f.priorities[b])
		f.regions, f.centres = append(f.regions, wholeBranch+uint32(b)), append(f.centres, t.vector.AnchorCeiling(b))
		f.ranked += lookahead
	}
	return count > thin
}

// prioritise turns the keys of a branch's centres into its regions' priorities.
func (t *traversal) prioritise(b int, keys []float32) {
	m := t.model
	lo, hi := m.firsts[b], m.firsts[b+1]
	if t.hybrid() {
		for i, bound := range t.sparsePeaks(lo, hi) {
			keys[i] += float32(bound) * t.unit
		}
	}
	vek32.Add_Inplace(keys, m.hopes[lo:hi])
	if gain := t.vector.Gain(b, regionSigmas); !(gain.Of(m.shapes[b].narrowest) < 0) {
		gain.Widen(keys, m.spreads[lo:hi])
	}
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

// eligibleIn counts the eligible rows of a run of regions.
func (t *traversal) eligibleIn(lo, hi uint32) (count int) {
	for _, l := range t.routed {
		first, end := l.field.starts[lo], l.field.starts[hi]
		if l.masks == nil || l.late || first == end {
			count += int(end - first)
			continue
		}
		g, last := first/rows.Granule, (end-1)/rows.Granule
		for _, mask := range l.masks[g : last+1] {
			count += bits.OnesCount64(mask)
		}
		count -= bits.OnesCount64(l.masks[g]&^within(g, first, ^uint32(0))) + bits.OnesCount64(l.masks[last]&^within(last, 0, end))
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
