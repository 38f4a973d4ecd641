package route

import (
	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/kernels"
)

// In a hybrid query the sparse legs' bounds, turned into keys, lift the priority of branches and
// regions, rule out granules, and are added to each row's dense key as a bonus.

func (t *traversal) hybrid() bool { return t.query.Sparse != nil }

// bonusUnit is the key that one unit of sparse bound is worth, rounded up.
func (s *Searcher) bonusUnit(q *dense.Query) float64 {
	return s.query.Sparse.Unit() / (s.legs[0].Weight * q.Slope()) * (1 + 1e-5)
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
	t.picks, t.walking = t.picks[:0], false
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
