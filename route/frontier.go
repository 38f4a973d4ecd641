package route

import (
	"math"
	"math/bits"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/internal/rows"
)

var (
	// lookahead is how many regions are ranked for each one taken, beyond a first number that is
	// the count of regions to the power rankedPower.
	// More find the good regions of middling branches, at one code each.
	lookahead, rankedPower = 8, 0.75
)

const (
	// thinRows is the mean of eligible rows a region below which ranking a branch's regions costs
	// more than reading them all.
	thinRows = 4
	// spreadHope is the share of a region's spread by which its best row is expected to beat its
	// centre under an inner product. A distance key allows for spread by itself.
	spreadHope = 0.3
)

// span is a run of regions taken together: one, or all those of a thin branch.
type span struct {
	lo, hi uint32
	// key is the centre's: an estimate, or a ceiling in an exact search.
	key   float32
	whole bool // a branch
}

const wholeBranch = 1 << 31

// frontier gives a model's regions best first. It ranks a branch's regions only when the search
// is about to need them, so its work follows the regions taken and not the size of the table.
type frontier struct {
	branches tournament
	queue    tournament
	// Beside queue.keys: each entry's region, or wholeBranch plus its branch, and its centre's key.
	regions []uint32
	centres []float32
	taken   []span
	ranked  int // regions, less the first number
	ids     []uint32
}

func (t *traversal) startFrontier() {
	f := &t.frontier
	f.branches.reset()
	f.queue.reset()
	f.regions, f.centres, f.taken, f.ranked = f.regions[:0], f.centres[:0], f.taken[:0], -int(math.Pow(float64(t.model.Regions()), rankedPower))
	f.branches.keys = append(f.branches.keys, t.vector.AnchorKeys...)
	if t.hybrid() {
		for b := range f.branches.keys {
			f.branches.keys[b] += t.lift(t.model.firsts[b], t.model.firsts[b+1])
		}
	}
	f.branches.enter()
}

// spanAt returns the span of the given rank, or false if there are no more.
func (t *traversal) spanAt(rank int) (span, bool) {
	f := &t.frontier
	for rank >= len(f.taken) {
		for f.ranked < lookahead*len(f.taken) && t.openBranch() {
		}
		place, _ := f.queue.pop()
		if place < 0 {
			if !t.openBranch() {
				return span{}, false
			}
			continue
		}
		s := span{lo: f.regions[place], hi: f.regions[place] + 1, key: f.centres[place]}
		if b := s.lo - wholeBranch; s.lo >= wholeBranch {
			s.lo, s.hi, s.whole = t.model.firsts[b], t.model.firsts[b+1], true
		}
		f.taken = append(f.taken, s)
	}
	return f.taken[rank], true
}

// openBranch queues the next branch's regions, and reports whether there was one.
func (t *traversal) openBranch() bool {
	f, m := &t.frontier, t.model
	b, priority := f.branches.pop()
	if b < 0 {
		return false
	}
	lo, hi := m.firsts[b], m.firsts[b+1]
	if t.exact && t.branchCeiling(b)+t.lift(lo, hi) < t.cut {
		return true
	}
	if t.sparsely {
		switch count := t.eligibleIn(lo, hi, thinRows*int(hi-lo)); {
		case count == 0:
			return true
		case count <= thinRows*int(hi-lo):
			f.queue.keys = append(f.queue.keys, priority)
			f.regions, f.centres = append(f.regions, wholeBranch+uint32(b)), append(f.centres, t.vector.AnchorCeiling(b))
			f.queue.enter()
			f.ranked += lookahead
			return true
		}
	}
	f.ids = appendRun(f.ids[:0], lo, int(hi-lo))
	var keys []float32
	f.queue.keys, keys = extend(f.queue.keys, len(f.ids))
	if t.exact {
		t.vector.Refine(m.nibbles, f.ids, keys)
		t.meter.Bytes += int64(len(f.ids) * m.space.NibbleBytes())
	} else {
		t.vector.Sift(m.signs, f.ids, keys)
		t.meter.Bytes += int64(len(f.ids) * m.space.SignBytes())
	}
	f.regions, f.centres = append(f.regions, f.ids...), append(f.centres, keys...)
	if t.hybrid() {
		for i, r := range f.ids {
			keys[i] += t.lift(r, r+1)
		}
	}
	if m.space.Metric == dense.Dot {
		for i, spread := range m.spreads[lo:hi] {
			keys[i] += spreadHope * spread
		}
	}
	f.queue.enter()
	f.ranked += len(f.ids)
	t.meter.Summaries += len(f.ids)
	return true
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
		if l.masks == nil {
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
