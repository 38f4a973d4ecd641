package route

import (
	"math"
	"math/bits"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/kernels"
)

// In a hybrid query the sparse legs' bounds, turned into keys, lift the priority of branches and
// regions, rule out granules, and are added to each row's dense key as a bonus.

func (t *traversal) hybrid() bool { return t.query.Sparse != nil }

// bonusUnit is the key that one unit of sparse bound is worth, rounded up.
func (s *Searcher) bonusUnit(q *dense.Query) float64 {
	return s.query.Sparse.Unit() / (s.legs[0].Weight * q.Slope()) * (1 + 1e-5)
}

// denseHope is the best dense key expected of a row not yet seen, in an approximate search: the
// best seen so far, unless its region's centre does better. A row whose bonus would not reach the cut even with that is passed over.
func (t *traversal) denseHope() float32 {
	if t.exact || t.denseBest == lowest {
		return float32(math.Inf(1))
	}
	return t.denseBest
}

// sparsePeaks returns the sparse legs' bound on each of the regions from lo up to hi.
func (t *traversal) sparsePeaks(lo, hi uint32) []uint16 {
	t.sums = resize(t.sums, int(hi-lo))
	clear(t.sums)
	for _, l := range t.routed {
		kernels.RaisePeaks(t.sums, l.bounds, l.field.starts[lo:hi+1])
	}
	return t.sums
}

// liftBranches adds to each branch's priority the most that the sparse legs add to a key in it.
func (t *traversal) liftBranches() {
	f, firsts := &t.frontier, t.model.firsts
	t.sums, t.ids = resize(t.sums, len(f.lifts)), resize(t.ids, len(firsts))
	clear(t.sums)
	for _, l := range t.routed {
		for b, region := range firsts {
			t.ids[b] = l.field.starts[region]
		}
		kernels.RaisePeaks(t.sums, l.bounds, t.ids)
	}
	for b, peak := range t.sums {
		f.lifts[b] = float32(peak) * t.unit
		f.priorities[b] += f.lifts[b]
	}
}

// branchProspect is the likely key of a branch's best row, given the branch's best sparse bound.
func (t *traversal) branchProspect(b int) float32 {
	return t.vector.AnchorKeys[b] + t.vector.Gain(b, branchSigmas).Of(t.model.branchSpreads[b]) + t.frontier.lifts[b]
}

// sweep reads, after the stopping rule is content, every region whose likely best row would
// make the cut on its sparse bound. Hits that the sparse legs carry can lie long after the dense ones.
func (t *traversal) sweep() {
	f := &t.frontier
	t.picks = t.picks[:0]
	for b, priority := range f.branches.keys {
		if priority != lowest && t.branchProspect(b) >= t.cut {
			f.branches.keys[b], t.picks = lowest, append(t.picks, uint32(b))
		}
	}
	t.queueBranches(t.picks)
	// A priority leaves out a gain that is negative, so it is never below the likely key.
	t.picks = reaching(t.picks, f.queue.keys, t.cut)
	for _, place := range t.picks {
		var likely float32
		if region := f.regions[place]; region >= wholeBranch {
			likely = t.branchProspect(int(region - wholeBranch))
		} else {
			likely = f.queue.keys[place] + min(t.regionGain(region, regionSigmas), 0)
		}
		if !(likely < t.cut) {
			f.queue.keys[place] = lowest
			t.takeSpan(place)
		}
	}
	for more := true; more && t.pacing.next < len(f.taken) && !t.meter.Cut; {
		more = t.advance(&t.pacing)
	}
}

// want queues the granules from first on whose sparse bound, with a dense key of at most ceiling, can reach the cut.
func (t *traversal) want(l *lane, first uint32, masks []uint64, ceiling float32) (count int) {
	need, bounds := t.bonusNeeded(ceiling), l.bounds[first:][:len(masks)]
	for i, mask := range masks {
		rowsIn := bits.OnesCount64(mask)
		if count += rowsIn; uint32(bounds[i]) >= need && mask != 0 {
			l.touch(first + uint32(i))
			l.wanted = append(l.wanted, wantedGranule{mask, first + uint32(i), ceiling})
			t.queued += rowsIn
		}
	}
	return count
}

// wantedGranule is some rows of one granule, whose dense keys are at most ceiling.
type wantedGranule struct {
	rows    uint64
	granule uint32
	ceiling float32
}

// bonusNeeded is the sparse bound, rounded down, with which a dense key would reach the cut.
func (t *traversal) bonusNeeded(key float32) uint32 {
	if gap := (t.cut - key) / t.unit; gap >= 1 {
		return uint32(min(gap, math.MaxUint16+1))
	}
	return 0
}

// pickByBonus turns a lane's wanted granules into the slots whose sparse score leaves them a
// chance, and appends each one's sparse bound, as a key, to the batch.
func (t *traversal) pickByBonus(l *lane) {
	wanted := l.wanted
	t.ids = resize(t.ids, len(wanted))
	for i := range wanted {
		t.ids[i] = wanted[i].granule
	}
	t.sums = resize(t.sums, len(wanted)*rows.Granule)
	t.query.Sparse.RowBounds(int(l.part), t.ids, t.sums)
	t.picks, t.ids = resize(t.picks, len(t.sums)), appendRun(t.ids[:0], 0, len(wanted))
	picked := 0
	for lo, hi := 0, 0; lo < len(wanted); lo = hi {
		for hi < len(wanted) && hi-lo < len(t.masks) && wanted[hi].ceiling == wanted[lo].ceiling {
			t.masks[hi-lo] = wanted[hi].rows
			hi++
		}
		room := t.picks[picked:]
		if need := t.bonusNeeded(wanted[lo].ceiling); need == 0 {
			count, _ := kernels.Positions(t.masks[:hi-lo], uint32(lo*rows.Granule), room)
			picked += count
		} else if need <= math.MaxUint16 {
			// The kernel takes 64 sums at a time, which here are one granule's.
			for _, place := range room[:kernels.SelectBounds(t.sums, t.ids[lo:hi], uint16(need), math.MaxUint16, room)] {
				t.picks[picked] = place
				picked += int(wanted[place/rows.Granule].rows >> (place % rows.Granule) & 1)
			}
		}
	}
	var (
		slots   []uint32
		bonuses []float32
	)
	l.slots, slots = extend(l.slots, picked)
	t.waiting.bonus, bonuses = extend(t.waiting.bonus, picked)
	sums, unit := t.sums, t.unit
	for i, place := range t.picks[:picked] {
		slots[i], bonuses[i] = wanted[place/rows.Granule].granule*rows.Granule+place%rows.Granule, float32(sums[place])*unit
	}
	l.wanted = wanted[:0]
}
