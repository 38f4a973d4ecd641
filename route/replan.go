package route

import (
	"slices"

	"github.com/winnow/winnow/kernels"
)

const (
	// probeRegions of the best regions, and probeSlots of each, are tested to see whether a walk would pay.
	probeRegions, probeSlots = 6, 16
	// A query is still among the rows within these many spreads of its nearest branch and of its best region.
	branchReach, regionReach = 1.8, 2.2
	// Its best region is the first with an eligible row, or else the one of rank mostShunned.
	mostShunned = 64
	// farShare is the share of the eligible rows that regions must give when few lie near the
	// query: far away, one region is much like the next.
	farShare = 0.4
	// Under faintLift standard deviations, a hybrid search would price most rows of the regions that it reads.
	faintLift = 2
)

// judgeDensity notes whether eligible rows are known to be scarce.
func (t *traversal) judgeDensity() {
	t.sparsely = t.report.Counted && t.report.Eligible < t.rows/4 && t.query.Plan != Postfilter
}

// reconsiderPlan looks at where the query and the eligible rows lie, which no count tells.
func (t *traversal) reconsiderPlan() {
	r := &t.report
	if t.query.Plan != "" || t.exact {
		return
	}
	if !r.Counted && 4*t.nearDensity() < float64(r.Eligible)/float64(t.rows) {
		t.learnFilter()
	}
	switch far := t.farFromEligible(); {
	case far && farShare*(t.rowCost()+t.regionCost()) > t.rowCost():
		r.Plan, r.Reason = Enumerate, "the eligible rows lie far from the query, where regions would spare few"
		for _, l := range t.routed {
			l.routed = false
		}
		t.routed = t.routed[:0]
	case t.hybrid() || !t.canWalk():
	case t.frontier.outside:
		r.Plan, r.Reason = Regions, "the query lies outside the data, where edges between rows are a poor guide"
	case t.walkingPlan() == Graph:
	case !far && t.nearDensity() >= walkDensity:
		if r.Plan == Regions {
			r.Plan, r.Reason = Postfilter, "many of the rows nearest the query are eligible"
		}
	case r.Plan != Regions:
		r.Plan, r.Reason = Regions, "few of the rows nearest the query are eligible"
	}
}

// reconsiderReading turns a hybrid search to the graph once the sparse legs prove too faint to rule rows out.
// The clock means the same to both, so the rounds so far stand.
func (t *traversal) reconsiderReading() {
	r := &t.report
	faint := t.hybrid() && r.Plan == Regions && t.query.Plan == "" && !t.short() && t.strength() < faintLift
	if !faint || !t.canWalk() || !slices.ContainsFunc(t.routed, func(l *lane) bool { return t.worthWalking(l.field) }) ||
		t.frontier.outside || t.walkingPlan() != Graph && (t.sparsely || t.nearDensity() < walkDensity) {
		return
	}
	read := t.pacing
	r.Plan, r.Reason = t.walkingPlan(), "the sparse legs add too little to rule rows out"
	t.chooseWalkers()
	t.pacing.next, t.pacing.rows, t.pacing.eligible, t.reading.next = read.next, read.rows, read.eligible, read.next
	for _, l := range t.pacing.lanes {
		for _, s := range t.frontier.taken[:read.next] {
			l.see(l.field.starts[s.lo], l.field.starts[s.hi])
		}
	}
	t.ladder.await(func(lane uint32) bool { return t.lanes[lane].walks })
	t.choosePatience()
}

// liesOutside reports whether the query is far from its nearest branch or from its best region, beside their own rows.
func (t *traversal) liesOutside() bool {
	m, keys := t.model, t.vector.AnchorKeys
	if nearest := kernels.ArgMax(keys); t.vector.Outside(keys[nearest], branchReach*m.branchSpreads[nearest]) {
		return true
	}
	if t.sparsely {
		return false
	}
	s, ok := t.spanAt(0)
	for rank := 1; ok && rank < mostShunned && t.eligibleIn(s.lo, s.hi) == 0; rank++ {
		s, ok = t.spanAt(rank)
	}
	// A region of a few rows may have no spread to speak of.
	return ok && t.vector.Outside(s.key, regionReach*max(m.spreads[s.lo], root(float32(m.Distortion))))
}

// farFromEligible reports whether the nearest branch has under a quarter of its share of a scarce filter's rows.
func (t *traversal) farFromEligible() bool {
	if !t.sparsely {
		return false
	}
	b := kernels.ArgMax(t.vector.AnchorKeys)
	lo, hi := t.model.firsts[b], t.model.firsts[b+1]
	quarter := int(float64(t.report.Eligible) * float64(hi-lo) / float64(4*t.model.Regions()))
	return t.eligibleIn(lo, hi) <= quarter
}

// nearDensity samples the share of eligible rows in the best regions.
func (t *traversal) nearDensity() float64 {
	var eligible, all float64
	for rank := range probeRegions {
		s, ok := t.spanAt(rank)
		if !ok {
			break
		}
		for _, l := range t.routed {
			first, end := l.field.starts[s.lo], l.field.starts[s.hi]
			for slot := first; slot < end; slot += max((end-first)/probeSlots, 1) {
				if all++; l.Has(slot) {
					eligible++
				}
			}
		}
	}
	return eligible / max(all, 1)
}

// reconsiderFilter evaluates the filter whole once doing so on demand has cost half as much, and
// from then on skips branches that hold no eligible row.
func (t *traversal) reconsiderFilter() {
	if t.report.Counted || t.filled == 0 {
		return
	}
	// Finding almost nothing so far means that the eligible rows lie far away.
	if barren := 100*t.pacing.eligible < t.pacing.rows; !barren && 2*t.filled*costFillGranule < t.filterCost() {
		return
	}
	t.learnFilter()
}

func (t *traversal) learnFilter() {
	t.countEligible(true)
	for _, l := range t.lanes {
		l.learnMasks(true)
	}
	t.judgeDensity()
}
